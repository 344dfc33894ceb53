//! A web server on loopback that stands for somebody outside.

use axum::Router;
use tokio::net::TcpListener;

/// Serves the router, which is told its own URL, until the test ends.
pub async fn site(router: impl FnOnce(&str) -> Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, router(&url)).into_future());
    url
}
