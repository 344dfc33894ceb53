//! Where `qdctl` is, for the settings of an MCP host. A host on the desktop does not have the shell's `PATH`.

use std::{
    env,
    path::{Path, PathBuf},
};

use axum::Json;
use serde::Serialize;
use utoipa::ToSchema;

#[derive(Serialize, ToSchema)]
pub struct Programs {
    /// An absolute path. Null if it is not installed.
    qdctl: Option<String>,
}

/// The programs on this computer that settings can name.
#[utoipa::path(get, path = "/console/programs", responses((status = OK, body = Programs)))]
pub async fn find_programs() -> Json<Programs> {
    let beside = env::current_exe().ok().and_then(|program| Some(program.parent()?.to_owned()));
    let path = env::var_os("PATH").unwrap_or_default();
    let mount = env::var_os("APPIMAGE").and(env::var_os("APPDIR")).map(PathBuf::from);
    let found = qdctl_in(beside.into_iter().chain(env::split_paths(&path)), mount.as_deref());
    Json(Programs { qdctl: found.and_then(|file| file.into_os_string().into_string().ok()) })
}

/// An AppImage's `mount` is gone once the console has quit, and has another name next time.
fn qdctl_in(folders: impl Iterator<Item = PathBuf>, mount: Option<&Path>) -> Option<PathBuf> {
    let lasting = folders.filter(|folder| folder.is_absolute() && mount.is_none_or(|mount| !folder.starts_with(mount)));
    lasting.map(|folder| folder.join(format!("qdctl{}", env::consts::EXE_SUFFIX))).find(|file| file.is_file())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_inside_an_appimage_is_passed_over() {
        let [mount, installed] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let name = format!("qdctl{}", env::consts::EXE_SUFFIX);
        let folders = [mount.path().to_owned(), installed.path().to_owned()];
        folders.iter().for_each(|folder| std::fs::write(folder.join(&name), "").unwrap());
        assert_eq!(qdctl_in(folders.iter().cloned(), None), Some(mount.path().join(&name)));
        assert_eq!(qdctl_in(folders.iter().cloned(), Some(mount.path())), Some(installed.path().join(&name)));
        assert_eq!(qdctl_in(folders.iter().take(1).cloned(), Some(mount.path())), None);
    }
}
