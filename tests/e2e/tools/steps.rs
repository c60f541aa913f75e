//! `page`.

use serde_json::json;

use super::{Desk, body};
use crate::fixture::{DevTools, Mcp, PAGES, Server, Viewer, assert_has, reference};

#[test]
fn a_form_is_filled_in_and_sent_in_one_call_with_input_that_the_page_trusts() {
    let mut desk = Desk::new();
    desk.open(
        "<form action=/echo><label>Name <input name=name value=old></label><label>Empty <input name=empty value=old></label>
        <label>Note <textarea name=note></textarea></label><label>Size <select name=size><option>S<option disabled>M<option value=l>Large</select></label>
        <label>First <select name=first><option>a<option selected>b</select></label>
        <label>Tags <select name=tag multiple><option selected>x<option>y<option>z</select></label><label>Day <input type=date name=day></label>
        <label><input type=checkbox name=on> On</label><label><input type=checkbox name=off checked> Off</label>
        <label><input type=radio name=pay value=card hidden> Card</label><div contenteditable aria-label=Letter>old</div><input type=hidden name=log>
        <p style='height: 2000px'></p><button>Send</button></form><script>
        const untrusted = new Set();
        for (const type of ['click', 'input', 'change']) addEventListener(type, (event) => event.isTrusted || untrusted.add(event.target.name));
        onsubmit = () => { document.forms[0].log.value = [...untrusted, document.querySelector('div').innerText].join('.') }</script>",
    );
    let result = desk.steps(&[
        ["fill", "Name", "Zoë 李 🔑"],
        ["fill", "Empty", ""],
        ["fill", "Note", "a\nb"],
        ["select", "Size", "large"],
        ["select", "First", "a"],
        ["select", "Tags", "z"],
        ["select", "Tags", "y"],
        ["uncheck", "Tags", "x"],
        ["fill", "Day", "2030-01-02"],
        ["check", "On", ""],
        ["check", "On", ""],
        ["uncheck", "Off", ""],
        ["check", "Card", ""],
        ["fill", "Letter", "new"],
        ["click", "Send", ""],
    ]);
    assert!(result.ok().starts_with("All 15 steps are done.\n<untrusted-"), "{}", result.ok());
    assert_has(&result.ok(), "Title: Echo");
    let sent = "name=Zo%C3%AB+%E6%9D%8E+%F0%9F%94%91 empty= note=a%0D%0Ab size=l first=a tag=y tag=z day=2030-01-02 on=on pay=card log=day.new";
    assert_eq!(body(&result.ok()), sent);
    assert_ne!(
        desk.mcp.computer("cursor_position", json!({})).ok(),
        "X=640,Y=400",
        "the screen's own pointer has clicked"
    );
    assert_has(&desk.steps(&[["back", "", ""]]).ok(), "button \"Send\"");
    desk.steps(&[["back", "", ""]]).fails("no earlier page");
}

#[test]
fn clicks_and_keys_land_in_frames_and_shadow_roots_at_any_zoom_and_leave_nothing_in_the_page() {
    let mut desk = Desk::new();
    let part = |name: &str| {
        format!(
            "<p style='height: 900px'></p><input aria-label='{name} field'><button onclick=\"this.after('{name} got ' + this.previousSibling.value)\">{name} button</button>"
        )
    };
    desk.pages.add("/near", &part("Near"));
    desk.pages.add("/far", &format!("{}<iframe src={PAGES}/deep></iframe>", part("Far")));
    desk.pages.add("/deep", &part("Deep"));
    let html = format!(
        "<script>known = null; known = Object.keys(window).length</script><div style='position: fixed; inset: 0 0 auto; height: 90px; background: red'></div>
        <iframe src=/near style='border: 9px solid; padding: 7px; scale: 0.8'></iframe><p style='height: 1500px'></p><iframe src=OTHER_SITE/far width=600 height=400></iframe>
        <p></p><script>document.querySelectorAll('p')[1].attachShadow({{mode: 'closed'}}).innerHTML = `{}`</script>",
        part("Closed")
    );
    let use_all = |desk: &mut Desk, text: &str| {
        for name in ["Deep", "Near", "Closed", "Far"] {
            let result = desk.steps(&[
                ["fill", &format!("{name} field"), text],
                ["press", "", "!"],
                ["click", &format!("{name} button"), ""],
            ]);
            assert_has(&result.ok(), &format!("{name} got {text}!"));
        }
    };
    desk.open(&html);
    use_all(&mut desk, "one");
    desk.mcp.computer("key", json!({"text": "ctrl+plus", "repeat": 3, "screenshot": true})).ok();
    use_all(&mut desk, "two");
    desk.mcp.computer("key", json!({"text": "ctrl+0"})).ok();
    let mut page = DevTools::of(&desk.machine).page("Page");
    page.call(
        "Emulation.setDeviceMetricsOverride",
        json!({"width": 900, "height": 600, "deviceScaleFactor": 0, "mobile": false}),
    );
    use_all(&mut desk, "three");
    assert_eq!(page.evaluate("Object.keys(window).filter((name) => isNaN(name)).length - known"), 0);
}

#[test]
fn a_step_waits_for_its_element_and_the_result_has_what_has_changed() {
    let mut desk = Desk::new();
    desk.open(
        "<style>nav a { display: none } nav:hover a { display: block } #late { transition: margin 0.4s }</style><nav><span tabindex=0>Menu</span><a href=/slow>Go</a></nav>
        <button onclick=\"veil.hidden = false; setTimeout(() => late.disabled = false, 300); setTimeout(() => { veil.hidden = true; late.style.marginLeft = '600px' }, 700)\">Begin</button>
        <button id=late disabled onclick=\"fetch('/slow').then(() => out.textContent = 'Fetched')\">Late</button><p id=out>Nothing</p>
        <button onclick=\"setTimeout(() => out.textContent = 'At last', 1500)\">Timer</button><button>Idle</button>
        <input aria-label=Short maxlength=2><p id=veil hidden style='position: fixed; inset: 0'></p><p style='margin-top: 3000px'>The end</p>
        <script>onscroll = () => document.title = scrollY > 2000 ? 'Down' : 'Up'</script>",
    );
    assert_eq!(
        body(&desk.steps(&[["click", "Begin", ""], ["click", "Late", ""]]).ok()),
        "button \"Late\" [e]\nFetched"
    );
    assert_eq!(body(&desk.steps(&[["click", "Timer", ""], ["wait_for", "", "at LAST"]]).ok()), "At last");
    assert_eq!(desk.click("Idle").ok(), "The step is done.\nThe page's text has not changed.");
    let cut = desk.steps(&[["fill", "Short", "abc"]]).ok();
    assert!(cut.contains("holds something other than what was typed") && cut.contains("= \"ab\""), "{cut}");

    desk.find("the end");
    assert_has(&desk.steps(&[["scroll_to", "The end", ""]]).ok(), "Title: Down");
    assert_has(&desk.steps(&[["scroll_to", "", "top"]]).ok(), "Title: Up");
    desk.read();
    desk.outline = desk.steps(&[["hover", "Menu", ""]]).ok();
    assert_eq!(body(&desk.click("Go").ok()), "It has come");
    assert_has(&desk.steps(&[["goto", "", &format!("{PAGES}/nowhere")]]).ok(), "HTTP 404");
}

#[test]
fn it_stops_at_the_first_failure_and_says_which_step_and_why() {
    let mut desk = Desk::new();
    desk.open(
        "<form action=/echo><label>Mail <input type=email required></label><button>Send</button></form><input aria-label=Name>
        <input aria-label=Count type=number><input aria-label=Day type=date><select aria-label=Size><option>Small</select><button disabled>Never</button>
        <a href=http://127.0.0.1:8009>Dead</a><div style='position: relative'><button onclick=\"document.title = 'Wrong'\">Under</button>
        <p style='position: absolute; inset: 0; margin: 0'>We use cookies</p></div>",
    );
    let failure = desk
        .steps(&[["fill", "Name", "one"], ["click", "Under", ""], ["fill", "Name", "two"]])
        .fails("Stopped at step 2 of 3 (click)");
    for part in
        ["is covered by another element", "It is covered by: <p> We use cookies", "\"Name\" = \"one\""]
    {
        assert_has(&failure, part);
    }
    for (step, cause) in [
        (["click", "Never", ""], "is still disabled"),
        (["click", "Send", ""], "Mail: Please fill"),
        (["fill", "Send", "x"], "is not a field"),
        (["fill", "Size", "x"], "use `select`"),
        (["fill", "Count", "many"], "has not taken the text"),
        (["fill", "Name", "x\n"], "presses Enter"),
        (["fill", "Day", "01/02/2030"], "such as 2030-12-31"),
        (["select", "Size", "Huge"], "Options: Small"),
        (["check", "Send", ""], "use `click`"),
        (["click", "Send", "twice"], "nothing was done"),
        (["goto", "", "javascript://%0aalert(1)"], "a script is not an address"),
        (["dance", "", ""], "scroll_to"),
    ] {
        assert!(!desk.steps(&[step]).fails(cause).contains("Wrong"));
    }
    desk.mcp
        .call("page", json!({"steps": [{"action": "click", "ref": "#send"}]}))
        .fails("is not a reference");
    desk.mcp.call("page", json!({"steps": vec![json!({"action": "back"}); 101]})).fails("at most 100");

    let name = reference(&desk.outline, "Name");
    for (arguments, value) in [
        (
            json!({"steps": json!([{"action": "Fill", "ref": format!("[{name}]"), "value": 12}]).to_string()}),
            "12",
        ),
        (json!({"action": "fill", "ref": format!("@{name}"), "text": "13"}), "13"),
    ] {
        assert_has(&desk.mcp.call("page", arguments).ok(), &format!("\"Name\" = \"{value}\""));
    }
    desk.click("Dead").fails("net::ERR_CONNECTION_REFUSED");
}

#[test]
fn a_stale_reference_is_an_error_and_never_another_element() {
    let mut desk = Desk::new();
    // As in a framework that keys its rows by their places, the last row goes and the others change their names.
    let html = "<table><tr><td>Ann<td><button>Delete</button><tr><td>Bob<td><button>Delete</button><tr><td>Cy<td><button>Delete</button></table><script>
        const names = ['Ann', 'Bob', 'Cy'], {rows} = document.querySelector('table');
        onclick = ({target}) => { names.splice(target.closest('tr').rowIndex, 1); rows[names.length].remove(); names.forEach((name, row) => rows[row].cells[0].textContent = name) }</script>";
    desk.open(html);
    desk.steps(&[["click", "Ann", ""], ["click", "Bob", ""]]).fails("is in another row");
    desk.click("Cy").fails("has been removed");
    assert_eq!(desk.read(), "Bob | button \"Delete\" [e]\nCy | button \"Delete\" [e]");
    desk.steps(&[["goto", "", &format!("{PAGES}/page")], ["click", "Bob", ""]])
        .fails("has been left or loaded again");

    desk.read();
    let old = desk.outline.clone();
    desk.open("Another tab");
    desk.outline.clone_from(&old);
    assert_has(&desk.click("Cy").ok(), "Bob");

    desk.machine.run("stop").ok();
    desk.machine.run("start").ok();
    desk.open(html);
    for number in 1..=reference(&old, "Cy")[1..].parse().unwrap() {
        desk.mcp
            .call("page", json!({"steps": [{"action": "click", "ref": format!("e{number}")}]}))
            .fails("is stale");
    }
}

#[test]
fn a_new_tab_a_pop_up_and_a_download_are_reported_and_followed() {
    let mut desk = Desk::new();
    desk.pages.add("/pop-up", "<title>Page</title><button onclick=\"opener.document.body.append('Signed in'); window.close()\">Allow</button>");
    desk.open("<a href=/slow target=_blank>Tab</a> <button onclick=\"window.open('/pop-up', '', 'width=400,height=300')\">Window</button> <a href=/report.csv>Report</a>");
    let first = desk.outline.clone();
    let download = desk.click("Report").ok();
    assert!(
        download.contains("A download is complete") && download.contains("Download: \"report.csv\""),
        "{download}"
    );

    assert_has(&desk.click("Report").ok(), "Download: \"report (1).csv\"");

    assert_has(&desk.click("Window").ok(), "has opened and is in front");
    assert_eq!(desk.read(), "button \"Allow\" [e]");
    let closed = desk.click("Allow").ok();
    assert!(closed.contains("has closed") && closed.contains("Signed in"), "{closed}");

    desk.outline = first;
    let tab = desk.click("Tab").ok();
    assert!(tab.contains("A new tab") && body(&tab) == "It has come", "{tab}");
}

#[test]
fn a_takeover_stops_the_steps_and_reloads_no_page_that_only_the_page_tools_have_touched() {
    for other_use in ["none", "computer", "press", "program", "devtools"] {
        let mut desk = Desk::new();
        let mut person = Viewer::watching(&Server::start(&desk.machine));
        desk.open("<input aria-label=User name=user><input aria-label=Password type=password><script>document.body.append('Load ' + (sessionStorage.loads = +(sessionStorage.loads ?? 0) + 1))</script>");
        desk.steps(&[["fill", "User", "robin"], ["press", "", "Tab"]]).ok();
        match other_use {
            "computer" => drop(desk.mcp.computer("key", json!({"text": "shift"})).ok()),
            "press" => drop(desk.steps(&[["press", "", "ctrl+b"]]).ok()),
            "program" => drop(desk.machine.run("exec -- xdotool key shift").ok()),
            "devtools" => drop(desk.evaluate("1")),
            _ => {}
        }
        desk.machine.sh("rm $HERMES_HOME/bot-desktop/activity");
        desk.mcp.begin("page", json!({"steps": [{"action": "wait_for", "value": "Never"}]}));
        crate::fixture::wait_until("the steps to begin", || desk.machine.state("activity").exists());
        person.take_over();
        desk.mcp.finish().fails("human_has_control");
        for tool in ["read_page", "tabs"] {
            Mcp::start(&desk.machine, "").call(tool, json!({})).fails("human_has_control");
        }
        let keyboard = person.rpc.call("botscreen.keyboard", json!({"viewer_id": person.id}));
        person.hand_back();
        let outline = desk.read();
        assert_has(&outline, if other_use == "none" { "Load 1" } else { "Load 2" });
        assert!(
            outline.contains("= \"robin\"") && keyboard["asks"].is_null(),
            "{other_use}: {outline} {keyboard}"
        );
    }
}

#[test]
fn a_row_is_known_by_all_its_words_and_a_result_tells_of_a_new_order_and_of_a_slow_site() {
    let mut desk = Desk::new();
    desk.open(
        "<table id=list><tr><td>Open<td id=number>A1001<td><button>Refund</button><tr><td>Open<td>B7<td id=total>1.00<td><button onclick=\"total.innerText = ++count.innerText + '.00'\">More</button><b id=count>1</b></table>\
         <button onclick=\"number.innerText = 'A2002'\">Next</button><button onclick=list.append(list.rows[0])>Sort</button>\
         <button onclick=\"fetch('/never')\">Order</button>",
    );
    desk.steps(&[["click", "\"Next\"", ""], ["click", "A1001", ""]]).fails("is in another row");
    desk.steps(&[["click", "B7", ""], ["click", "B7", ""]]).ok();
    let sorted = desk.click("\"Sort\"").ok();
    assert!(sorted.contains("have changed places") && !sorted.contains("not changed"), "{sorted}");
    assert_has(&desk.click("\"Order\"").ok(), "still awaits an answer");
    assert_eq!(super::body(&desk.steps(&[["goto", "", "/echo?here"]]).ok()), "here");
}

#[test]
fn fields_and_buttons_that_scripts_and_styles_have_changed_are_still_used_rightly() {
    let mut desk = Desk::new();
    let digit = "<input maxlength=1 size=1 class=digit oninput=nextElementSibling.focus()>";
    desk.pages.add("/plain", "<a href=/echo?followed>Follow</a>");
    desk.open(&format!(
        "<style>@keyframes bob {{ to {{ translate: 0 4px }} }}</style>\
         <label>Sum <input value=1,000.00 onfocus=\"setTimeout(() => value = value.replace(',', ''))\"></label>\
         <div><input aria-label=Code maxlength=1 size=1 class=digit oninput=nextElementSibling.focus()>{}<br></div>\
         <form><input required aria-label=Name><button type=button onclick=\"form.checkValidity(); this.after('Kept')\">Draft</button><button>Send</button></form>\
         <button style='animation: bob .4s linear infinite alternate' onclick=\"this.after('Hit')\">Bob</button>\
         <span style=position:relative onclick=firstChild.checked=true><input type=checkbox aria-label=Agree style=opacity:0;position:absolute;z-index:-1><span>tick</span></span>\
         <iframe sandbox src=/plain></iframe>",
        digit.repeat(3)
    ));
    let filled = desk
        .steps(&[["fill", "\"Sum\"", "25"], ["fill", "\"Code\"", "1234"], ["fill", "\"Code\"", "4321"]])
        .ok();
    assert!(filled.contains("\"Sum\" = \"25\"") && !filled.contains("After step"), "{filled}");
    assert_eq!(
        desk.evaluate("[...document.querySelectorAll('.digit')].map((box) => box.value).join('')"),
        "4321"
    );
    let clicked = desk
        .steps(&[
            ["click", "\"Draft\"", ""],
            ["click", "\"Bob\"", ""],
            ["check", "\"Agree\"", ""],
            ["click", "\"Follow\"", ""],
        ])
        .ok();
    assert!(
        ["Kept", "Hit", "checked"].iter().all(|word| clicked.contains(word))
            && !clicked.contains("not confirmed"),
        "{clicked}"
    );
    desk.click("\"Send\"").fails("Name: Please fill");
}
