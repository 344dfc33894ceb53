import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { oneShip, story } from './support/story.js';

const SHEET =
  'Who;Remark;Sure;Date\r\nLena;The gate closes at ten;75%;03/04/2026\r\nOmar;Crane 2 lifts 40 t;;05/04/2026\r\n';

story('memory is brought in from files, and written out again', {}, (step) => {
  async function choose({ app, desktop }, name, text) {
    writeFileSync(desktop.path(name), text);
    await app.click('Import a file');
    await app.upload('File', desktop.path(name));
  }

  step('a spreadsheet’s ambiguous dates are settled, and its columns mapped, in the preview', async (world) => {
    const { app, meridian } = await oneShip(world);
    await meridian.post('/v1/agents', { name: 'keeper' });
    await app.open('Knowledge');
    await choose(world, 'sheet.csv', SHEET);
    await app.see(/Line 2.*day or the month/, '[role=alert]');
    await app.audit('import-ambiguous');
    await app.choose('Dates such as 03/04/2026', 'Day first');
    await app.see('Left out: values of Who, Sure.');
    await app.holds({ 'Remark becomes': 'conclusion', 'Sure becomes': 'ignore' });
    await app.choose('Sure becomes', 'Confidence');
    await app.see('0.75 · 3 Apr 2026');
    await app.see('2 beliefs to add');
    await app.audit('import-mapping');
    assert.deepEqual((await meridian.get('/v1/beliefs')).beliefs, []);
    await app.click('Import');
    await app.count('[role=option]', 2);
  });

  step('an item shows its date as a claim, and that it has no confidence', async ({ app }) => {
    await app.row('Crane 2');
    await app.see('Said to date from 5 Apr 2026');
    await app.see('no confidence given');
    await app.audit('import-item');
  });

  step('a folder of notes is imported, and later only what is new in it', async ({ app, desktop }) => {
    const folder = desktop.path('notes');
    mkdirSync(folder);
    writeFileSync(`${folder}/chart.png`, '');
    async function preview(note) {
      writeFileSync(`${folder}/pier.md`, note);
      await app.click('A folder of notes…');
      await desktop.answerFolderDialog('Folder of notes', folder);
    }
    const note = '# Pier 3\n- Takes ships up to 120 m\n- Closed in March\n';
    await app.click('Import a file');
    await preview(note);
    await app.see('Left out, as not Markdown: chart.png.');
    await app.click('Import');
    await app.count('[role=option]', 4);

    await app.click('Import a file');
    await preview(note);
    await app.see('A folder of notes: nothing new');
    await preview(`${note}- Has <b>shore power</b>\n`);
    await app.see('Pier 3: Has <b>shore power</b>');
    await app.see('Already there: 2 items.');
    await app.audit('import-again');
    await app.click('Import');
    await app.count('[role=option]', 5);
  });

  step('an export is saved, and imports for another agent', async (world) => {
    const { app, desktop, meridian } = world;
    await meridian.post('/v1/agents', { name: 'heir' });
    await app.click('Export to a file');
    await app.choose('Items of', 'keeper');
    await app.audit('export');
    await app.click('Save…');
    const saved = await desktop.saveAs('keeper.jsonl');
    await app.see(`Saved to ${saved}`);

    await choose(world, 'again.jsonl', readFileSync(saved));
    await app.choose('Agent', 'keeper');
    await app.see('An export: nothing new');
    await app.choose('Agent', 'heir');
    await app.see('An export: 5 beliefs to add');
    await app.click('Import');
    await app.see('Imported 5 beliefs');
    assert.equal((await meridian.get('/v1/beliefs?agent=heir')).beliefs.length, 5);
  });
});
