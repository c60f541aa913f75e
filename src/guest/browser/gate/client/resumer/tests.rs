use super::*;

/// A resumer with a client that is attached to the page `T`, in the session `old`.
fn attached() -> Resumer {
    let mut resumer = Resumer::new();
    resumer.handle_client(r#"{"id":1,"method":"Target.attachToTarget","params":{"targetId":"T"}}"#, false);
    attach(&mut resumer, "old");
    resumer.handle_browser(r#"{"id":1,"result":{"sessionId":"old"}}"#.to_owned());
    resumer.poll_outputs();
    resumer
}

fn attach(resumer: &mut Resumer, session: &str) {
    let event = json!({"sessionId": session, "targetInfo": {"targetId": "T", "type": "page"}});
    resumer.handle_browser(Message::event(ROOT, "Target.attachedToTarget", &event));
}

fn send(resumer: &mut Resumer, id: i32, method: &str, is_held: bool) {
    resumer.handle_client(&json!({"id": id, "method": method, "sessionId": "old"}).to_string(), is_held);
}

/// What is for the client, and what is for the browser.
fn outputs(resumer: &mut Resumer) -> [Vec<Value>; 2] {
    let mut sorted = [Vec::new(), Vec::new()];
    for output in resumer.poll_outputs() {
        let (side, text) = match output {
            Output::ToClient(text) => (0, text),
            Output::ToBrowser(text) => (1, text),
        };
        sorted[side].push(serde_json::from_str(&text).unwrap());
    }
    sorted
}

fn members(messages: &[Value], name: &str) -> Value {
    messages.iter().map(|message| message[name].clone()).collect()
}

#[test]
fn input_never_outlasts_a_hold_and_a_setting_does() {
    let mut resumer = attached();
    send(&mut resumer, 2, "Input.dispatchMouseEvent", false);
    send(&mut resumer, 3, "Network.enable", false);
    resumer.poll_outputs();
    resumer.handle_hold();
    send(&mut resumer, 4, "Input.insertText", true);
    send(&mut resumer, 5, "Fetch.enable", true);
    // Between two holds.
    send(&mut resumer, 6, "Page.navigate", false);
    resumer.handle_hold();
    let [to_client, to_browser] = outputs(&mut resumer);
    assert_eq!((members(&to_client, "id"), to_browser.len()), (json!([2, 4, 6]), 0));
    assert!(to_client.iter().all(|reply| reply["error"]["message"] == "human_has_control"));

    resumer.handle_hand_back();
    attach(&mut resumer, "new");
    let [to_client, to_browser] = outputs(&mut resumer);
    assert_eq!(
        members(&to_browser, "method"),
        json!(["Target.attachToTarget", "Network.enable", "Fetch.enable"])
    );
    assert_eq!((&to_browser[2]["sessionId"], to_client.len()), (&json!("new"), 0));
    resumer.handle_browser(r#"{"id":5,"result":{},"sessionId":"new"}"#.to_owned());
    assert_eq!(outputs(&mut resumer)[0], [json!({"id": 5, "result": {}, "sessionId": "old"})]);
}

#[test]
fn a_page_that_has_closed_during_a_hold_is_reported_as_detached() {
    let mut resumer = attached();
    resumer.handle_hold();
    send(&mut resumer, 2, "Network.enable", true);
    resumer.handle_hand_back();
    let id = outputs(&mut resumer)[1][0]["id"].take();
    resumer.handle_browser(json!({"id": id, "error": {"code": -32602}}).to_string());
    let [to_client, _] = outputs(&mut resumer);
    assert_eq!(to_client[0]["error"]["code"], -32001);
    assert_eq!(
        to_client[1],
        json!({"method": "Target.detachedFromTarget", "params": {"sessionId": "old", "targetId": "T"}})
    );
}

#[test]
fn only_so_many_commands_wait() {
    let mut resumer = attached();
    resumer.handle_hold();
    (0..=1000).for_each(|id| send(&mut resumer, id, "Network.enable", true));
    assert_eq!(members(&outputs(&mut resumer)[0], "id"), json!([MAX_WAITING]));
}
