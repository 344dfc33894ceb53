//! Debug builds read the UI from `QUARTERDECK_UI_DIR` when it is set, so a UI change needs no Rust build.

use std::{borrow::Cow, env, fs, iter, path::PathBuf};

use tauri::{
    Assets, Context, Wry,
    utils::assets::{AssetKey, AssetsIter, CspHash},
};

pub fn apply(mut context: Context<Wry>) -> Context<Wry> {
    if let Some(folder) = env::var_os("QUARTERDECK_UI_DIR") {
        context.set_assets(Box::new(Folder(folder.into())));
    }
    context
}

struct Folder(PathBuf);

impl Assets<Wry> for Folder {
    fn get(&self, key: &AssetKey) -> Option<Cow<'_, [u8]>> {
        let file = self.0.join(key.as_ref().trim_start_matches('/'));
        fs::read(file).ok().map(Cow::Owned)
    }

    fn iter(&self) -> Box<AssetsIter<'_>> {
        Box::new(iter::empty())
    }

    fn csp_hashes(&self, _: &AssetKey) -> Box<dyn Iterator<Item = CspHash<'_>> + '_> {
        Box::new(iter::empty())
    }
}
