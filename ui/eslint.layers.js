// An ESLint rule: imports point only down the layers, and no screen imports another.
import { dirname, join, relative, resolve, sep } from 'node:path';

const SOURCE = join(import.meta.dirname, 'src');

/** What lies directly in `src`, lowest first. */
const LAYERS = ['styles', 'lib', 'api', 'components', 'context', 'parts', 'screens', 'app', 'main'];

function locate(path) {
  const [top, folder] = relative(SOURCE, path).split(sep);
  const layer = top.replace(/\.tsx?$/, '');
  return { layer, height: LAYERS.indexOf(layer), folder };
}

/** The path that an import names, unless it names a package. */
function pathOf(specifier, importer) {
  if (specifier.startsWith('@/')) return join(SOURCE, specifier.slice(2));
  if (specifier.startsWith('/')) return join(import.meta.dirname, specifier);
  if (specifier.startsWith('.')) return resolve(dirname(importer), specifier);
}

export const layers = {
  meta: {
    type: 'problem',
    messages: {
      upward: '{{from}} may not import {{to}}, which is above it. Move what they share down.',
      sideways: 'The screen {{from}} may not import the screen {{to}}. Move what they share to parts.',
      unplaced: '{{layer}} is not a layer. Use one of those in eslint.layers.js.',
    },
  },
  create(context) {
    const from = locate(context.filename);
    if (from.height < 0) return { Program: (node) => context.report({ node, messageId: 'unplaced', data: from }) };

    function check({ source }) {
      const specifier = source?.value ?? source?.quasis?.[0].value.cooked;
      const path = specifier && pathOf(specifier, context.filename);
      if (!path) return;
      const to = locate(path);
      if (to.height > from.height)
        context.report({ node: source, messageId: 'upward', data: { from: from.layer, to: to.layer } });
      else if (from.layer === 'screens' && to.layer === 'screens' && from.folder !== to.folder)
        context.report({ node: source, messageId: 'sideways', data: { from: from.folder, to: to.folder } });
    }
    return { 'ImportDeclaration, ImportExpression, ExportNamedDeclaration, ExportAllDeclaration, TSImportType': check };
  },
};
