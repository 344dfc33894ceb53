import { ok } from '@/api/client';
import { useAction } from '@/api/hooks';
import { FormDialog } from '@/components/Dialog';
import { count } from '@/lib/text';
import { toast } from '@/lib/toast';

export function RunPolicies({ pending, onClose }: { pending: number; onClose: () => void }) {
  const run = useAction((api) => ok(api.POST('/v1/federation/inbox/auto', { body: {} })), {
    onDone: (done) => {
      toast(`Policies accepted ${done.accepted}, rejected ${done.rejected} and left ${done.pending}`);
      onClose();
    },
  });
  return (
    <FormDialog
      title={`Run the policies on ${count(pending, 'pending share')}?`}
      lead="This cannot be undone."
      action={run}
      submit="Run"
      danger
      blocked={!pending && 'No share is pending'}
      onClose={onClose}
    >
      Today’s policies judge every pending share again, whatever the filter and the marks. Those that a rule accepts or
      rejects are decided at once, and their senders are told. The rest keep waiting.
    </FormDialog>
  );
}
