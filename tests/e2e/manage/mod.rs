//! Managing bots, on the command line and in the pane.

mod commands;
mod names;
mod pane;

use serde_json::json;

use crate::fixture::{Machine, Mcp, Server};

/// It keeps a login in three ways, and its title says which it has found.
const ACCOUNT: &str = "<script>
    const found = [document.cookie && 'cookie', localStorage.login && 'storage', sessionStorage.login && 'tab'];
    document.title = found.filter(Boolean).join('+') || 'nobody';
    if (location.search) (document.cookie = 'login=1'), (localStorage.login = sessionStorage.login = 1);
    </script>Account";

/// Gives what the tool says of the page.
#[track_caller]
fn visit(machine: &Machine, profile: &str, url: &str) -> String {
    Mcp::with(&mut machine.command(&format!("-p {profile} mcp --auto-start")))
        .call("open_url", json!({"url": url}))
        .ok()
}

fn opens(server: &Server, link: &str) -> bool {
    server.socket(&format!("/api/ws?token={}", link.trim().split_once("#token=").unwrap().1), &[]).is_ok()
}

fn opens_door(server: &Server, profile: &str, token: &str) -> bool {
    server
        .get(&format!("/agent/{profile}/files"), &[("Authorization", &format!("Bearer {}", token.trim()))])
        .0
        == 200
}
