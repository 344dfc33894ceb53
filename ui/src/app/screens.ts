import {
  ArrowLeftRight,
  Blocks,
  BookOpen,
  Bot,
  DoorOpen,
  Gauge,
  Inbox as InboxIcon,
  KeyRound,
  Network,
  ReceiptText,
  Scale,
  Settings as SettingsIcon,
  type LucideIcon,
} from 'lucide-react';
import type { ComponentType } from 'react';
import type { ScreenName } from '@/context/navigation';
import { Access } from '@/screens/access/Access';
import { Agents } from '@/screens/agents/Agents';
import { Fleet } from '@/screens/fleet/Fleet';
import { Inbox } from '@/screens/inbox/Inbox';
import { Keys } from '@/screens/keys/Keys';
import { Knowledge } from '@/screens/knowledge/Knowledge';
import { Ledger } from '@/screens/ledger/Ledger';
import { Overview } from '@/screens/overview/Overview';
import { Policies } from '@/screens/policies/Policies';
import { Receipts } from '@/screens/receipts/Receipts';
import { Settings } from '@/screens/settings/Settings';
import { Transfers } from '@/screens/transfers/Transfers';

interface Screen {
  title: string;
  icon: LucideIcon;
  View: ComponentType;
  captainOnly?: true;
}

export const SCREENS: Record<ScreenName, Screen> = {
  overview: { title: 'Overview', icon: Gauge, View: Overview },
  inbox: { title: 'Inbox', icon: InboxIcon, View: Inbox },
  transfers: { title: 'Transfers', icon: ArrowLeftRight, View: Transfers },
  policies: { title: 'Policies', icon: Scale, View: Policies },
  agents: { title: 'Agents', icon: Bot, View: Agents },
  knowledge: { title: 'Knowledge', icon: BookOpen, View: Knowledge },
  fleet: { title: 'Fleet', icon: Network, View: Fleet },
  keys: { title: 'Keys', icon: KeyRound, View: Keys },
  access: { title: 'Access', icon: DoorOpen, View: Access },
  receipts: { title: 'Receipts', icon: ReceiptText, View: Receipts },
  ledger: { title: 'Ledger', icon: Blocks, View: Ledger },
  settings: { title: 'Settings', icon: SettingsIcon, View: Settings, captainOnly: true },
};

export const GROUPS: Record<string, ScreenName[]> = {
  Decide: ['inbox', 'transfers', 'policies'],
  Ship: ['agents', 'knowledge', 'fleet', 'keys', 'access'],
  Audit: ['receipts', 'ledger'],
};
