//! `/metrics`.

use crate::fixture::{Machine, Run, Server, TOKEN, Viewer, tools, wait_until};

#[test]
#[expect(clippy::float_cmp, reason = "they are small whole numbers")]
fn metrics_need_the_token_and_count_what_any_process_has_done() {
    let machine = Machine::started();
    machine.configure("other", "");
    let server = Server::start(&machine);
    let link = format!("Bearer {}", crate::links::token(&machine, ""));
    assert_eq!(
        [server.get("/metrics", &[]).0, server.get("/metrics", &[("Authorization", &link)]).0],
        [401; 2]
    );

    let (mut watcher, mut holder) = (Viewer::watching(&server), Viewer::holding(&server));
    watcher.type_text("abc");
    holder.type_text("abc");
    machine.only("xfce4-panel").kill();
    let of_default = |server: &Server, name: &str| server.metric(&format!(r#"{name}{{profile="default"}}"#));
    wait_until("the restart", || of_default(&server, "restarts_total") == 1.0);
    for (name, value) in
        [("viewers", 2.0), ("human_in_control", 1.0), ("takeovers_total", 1.0), ("dropped_input_total", 6.0)]
    {
        assert_eq!(of_default(&server, name), value, "{name}");
    }
    for name in ["sent_bytes_total", "received_bytes_total", "memory_bytes", "start_seconds"] {
        assert!(of_default(&server, name) > 0.0, "{name}");
    }
    for (state, count) in [("running", 1.0), ("stopped", 1.0), ("recovering", 0.0)] {
        assert_eq!(server.metric(&format!(r#"screens{{state="{state}"}}"#)), count);
    }

    machine.write("/tmp/metrics", server.get("/metrics", &[("Authorization", &format!("Bearer {TOKEN}"))]).1);
    let parse = "from prometheus_client.openmetrics.parser import text_fd_to_metric_families as parse
print(len(list(parse(open('/tmp/metrics')))))";
    assert_eq!(machine.program(tools().join("python/bin/python")).args(["-c", parse]).run().ok(), "12\n");

    server.kill();
    assert_eq!(of_default(&Server::start(&machine), "takeovers_total"), 1.0);
}
