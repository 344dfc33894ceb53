import '@fontsource-variable/inter';
import '@fontsource-variable/jetbrains-mono';
import './styles/tokens.css';
import './styles/base.css';
import './styles/controls.css';
import './styles/layout.css';
import './styles/overlays.css';
import { QueryClient, QueryClientProvider } from '@tanstack/react-query';
import { Tooltip } from 'radix-ui';
import { createRoot } from 'react-dom/client';
import { App } from './app/App';
import { Crash } from './app/Crash';
import { Toasts } from './components/Toasts';
import { watchGestures } from './lib/gestures';
import { resumeDecisions } from './screens/inbox/decide';

// Ships on this machine answer whether or not the system thinks it is online, and they announce their changes.
const queries = new QueryClient({
  defaultOptions: {
    queries: { networkMode: 'always', retry: false, refetchOnWindowFocus: false },
    mutations: { networkMode: 'always', gcTime: 0 },
  },
});

watchGestures();
resumeDecisions(queries);

// The web view's own menu offers Back and Reload. It stays where it offers Copy and Paste.
window.addEventListener('contextmenu', (event) => {
  const editable = event.target instanceof Element && event.target.matches('input, textarea');
  if (!editable && !window.getSelection()?.toString()) event.preventDefault();
});

createRoot(document.getElementById('root') as HTMLElement).render(
  <QueryClientProvider client={queries}>
    <Tooltip.Provider delayDuration={300}>
      <Crash>
        <App />
      </Crash>
      <Toasts />
    </Tooltip.Provider>
  </QueryClientProvider>,
);
