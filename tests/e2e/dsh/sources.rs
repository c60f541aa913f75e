//! Skills, cron jobs and conversations, each checked against what the real Hermes makes of the same home.

use serde_json::{Value, json};

use super::{configure, configure_hermes, machine, skill};
use crate::fixture::{Machine, Run, Site, assert_has, dsh, hermes, tools};

fn python(machine: &Machine, script: &str) -> String {
    machine.program(tools().join("python/bin/python")).args(["-c", script]).run().ok()
}

fn column(rows: &Value, key: &str) -> Vec<String> {
    rows.as_array().unwrap().iter().map(|row| row[key].as_str().unwrap().to_owned()).collect()
}

#[test]
fn dsh_is_offered_the_skills_that_hermes_is() {
    let machine = machine();
    for (folder, head) in [
        ("a/b/deep", "name: deep"),
        ("a/b/deep/inner", "description: no name"),
        ("a/b/deep/references/old", "name: reference"),
        ("a/dot", "name: my.skill"),
        ("a/hyphen", "name: my-skill"),
        ("z/again", "name: deep"),
        ("z/mac", "name: mac\nplatforms: [macos]"),
        ("z/board", "name: board\nenvironments: kanban"),
        ("z/off", "name: muted"),
        ("z/中文", "description: Use when: 中文"),
        (".archive/gone", "name: gone"),
        ("../outer/extra", "name: extra"),
        ("../elsewhere", "name: linked"),
    ] {
        skill(&machine, folder, head);
    }
    machine.sh("cd ~/.hermes/skills; ln -s ../../elsewhere z/link");
    configure_hermes(&machine, "skills: {disabled: muted, external_dirs: [outer]}");
    let listed = python(&machine, "from tools.skills_tool import skills_list; print(skills_list())");
    machine.sh("ln -s .. ~/.hermes/skills/z/loop");
    let catalog = machine.run("dsh catalog").json();
    let (mut theirs, mut ours) = (
        column(&serde_json::from_str::<Value>(&listed).unwrap()["skills"], "name"),
        column(&catalog, "hermes_name"),
    );
    theirs.sort();
    ours.sort();
    assert_eq!((ours.len(), &ours), (7, &theirs));
    let names = column(&catalog, "name");
    assert!(
        names[2].starts_with("my-skill-") && names[3] == "my-skill" && names[5].starts_with("skill-"),
        "{names:?}"
    );

    configure(&machine, "skills: {include: [a], exclude: a/b/deep}");
    machine.run("dsh disable --skill my.skill --skill deep").ok();
    machine.run("dsh enable --skill deep").ok();
    assert_eq!(column(&machine.run("dsh catalog").json(), "name"), ["deep", "my-skill"]);
    // Hermes's prompt also leaves out a skill whose folder is named.
    machine.sh("sed -i 's/disabled: muted/disabled: hyphen/' ~/.hermes/config.yaml");
    assert_eq!(column(&machine.run("dsh catalog").json(), "name"), ["deep"]);
    machine.run("dsh disable --skill nothing").fails("there is no skill");
    assert_has(&machine.run("dsh skills").ok(), "it is only for macos");
}

#[test]
fn jobs_and_conversations_of_hermes_are_read_and_chinese_is_found() {
    let (machine, _site) = (machine(), Site::start());
    let mut server = dsh::tools_of(&machine);
    assert_eq!(server.call("hermes_cron", json!({})).json(), json!([]));
    server.call("hermes_session_search", json!({"query": "x"})).fails("no conversations yet");

    hermes::command(&machine, "default").args(["-z", "请记住上传器重试三次 100% of-the:time"]).run().ok();
    python(
        &machine,
        "from cron.jobs import create_job
from hermes_state import SessionDB
create_job('Water the clay', 'every 2h', name='water')
db = SessionDB()
db.create_session('pictures', 'cli')
db.append_message('pictures', 'user', [{'type': 'text', 'text': '这张图片 Ünïcode'}])
rewound = db.append_message('pictures', 'user', 'rewound 图片')
db._conn.execute('UPDATE messages SET active = 0 WHERE id = ?', [rewound])
db._conn.commit()
db.create_session('helper', 'subagent')
db.append_message('helper', 'user', 'delegated 图片')",
    );
    let before = machine.sh("cd ~/.hermes; sha1sum state.db cron/jobs.json");
    assert_eq!(server.call("hermes_cron", json!({})).json()[0]["schedule"]["minutes"], 120);
    let mut search = |query: &str| server.call("hermes_session_search", json!({"query": query})).json();
    for query in ["重试", "上传器 OF-THE:time", "100%"] {
        assert_eq!(column(&search(query), "role"), ["assistant", "user"], "{query}");
    }
    assert_eq!(column(&search("图片"), "text"), ["这张图片 Ünïcode"]);
    assert_eq!(
        [search("ünïCODE").as_array().unwrap().len(), search("1%' OR 1 --").as_array().unwrap().len()],
        [1, 0]
    );
    let session = search("重试")[0]["session_id"].take();
    assert_eq!(
        column(&server.call("hermes_session_read", json!({"session_id": session})).json(), "role"),
        ["user", "assistant"]
    );
    server.call("hermes_session_read", json!({"session_id": "x"})).fails("no conversation \"x\"");
    assert_eq!(machine.sh("cd ~/.hermes; sha1sum state.db cron/jobs.json"), before);
}
