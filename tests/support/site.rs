//! A web server on loopback that stands for somebody outside.

use std::path::{Path, PathBuf};

use axum::Router;
use tokio::net::TcpListener;

/// Serves the router, which is told its own URL, until the test ends.
pub async fn site(router: impl FnOnce(&str) -> Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, router(&url)).into_future());
    url
}

/// Makes a certificate for 127.0.0.1 and its key in this folder, and returns their paths.
pub async fn tls_files(folder: &Path) -> (PathBuf, PathBuf) {
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=loopback -keyout key.pem -out cert.pem \
                   -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
    let made =
        tokio::process::Command::new("openssl").args(request.split_whitespace()).current_dir(folder).output().await;
    assert!(made.unwrap().status.success());
    (folder.join("cert.pem"), folder.join("key.pem"))
}
