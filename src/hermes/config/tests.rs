use super::*;

const CLEAN: &str = "bot_desktop:\n  geometry: 1280x720\n  auto_start: true\n  min_free_memory_mb: 2048\n  idle_stop_minutes: 0.5\n";

fn load(config: impl AsRef<[u8]>, dotenv: impl AsRef<[u8]>) -> Result<Config, ConfigError> {
    let home = tempfile::tempdir().unwrap();
    std::fs::write(home.path().join("config.yaml"), config).unwrap();
    std::fs::write(home.path().join(".env"), dotenv).unwrap();
    Config::load(home.path())
}

#[test]
fn a_file_as_people_write_it_reads_like_a_clean_one() {
    let expected = Config {
        geometry: Geometry { width: 1280, height: 720 },
        auto_start: true,
        min_free_memory_mb: 2048,
        idle_stop: Some(Duration::from_secs(30)),
        ..Config::default()
    };
    let spellings = [
        CLEAN.to_owned(),
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "   # why not\n"),
        CLEAN.replace("true", "yes"),
        CLEAN.replace("true", "ON"),
        CLEAN.replace("true", "'true'"),
        CLEAN.replace("2048", "\"2048\""),
        CLEAN.replace("2048", "2_048"),
        CLEAN.replace("2048", "2048.0"),
        CLEAN.replace("0.5", ".5"),
        CLEAN.replace("1280x720", "1280X720"),
        CLEAN.replace("1280x720", "\" 1280 × 720 \""),
        CLEAN.replace("1280x720", "${WIDTH}x${env:HEIGHT}"),
        CLEAN.replace("2048", "*floor").replace("bot_desktop:", "floor: &floor 2048\nbot_desktop:"),
        CLEAN.replace("bot_desktop:", "base: &base") + "bot_desktop:\n  <<: *base\n",
        format!("small: &small {{geometry: 800x600}}\n{CLEAN}  <<: [*small]\n"),
        format!(
            "---\nmodel: {{a: 1, a: 2}}\nkey: !secret x\n1: [99999999999999999999]\n? [a]\n: b\n{CLEAN}...\n"
        ),
        format!("bot_desktop:\n  geometry: 800x600\n{CLEAN}"),
    ];
    for text in spellings {
        let config = load(&text, "\u{feff}NOTE=it's odd\r\nexport WIDTH=1280\r\nHEIGHT='720'\r\n");
        assert_eq!(config.unwrap(), expected, "{text}");
    }
}

#[test]
fn nothing_said_gives_the_defaults() {
    for text in
        ["", "# later\n", "bot_desktop:\n", "bot_desktop: {}", "bot_desktop:\n  geometry:\n  auto_start: ''"]
    {
        assert_eq!(load(text, "").unwrap(), Config::default(), "{text}");
    }
}

#[test]
fn zero_less_and_off_turn_a_limit_off() {
    for off in ["0", "-1", "off", "no", "false", "'0'"] {
        let config =
            load(format!("bot_desktop: {{min_free_memory_mb: {off}, idle_stop_minutes: {off}}}"), "")
                .unwrap();
        assert_eq!((config.min_free_memory_mb, config.idle_stop), (0, None), "{off}");
    }
}

#[test]
fn nonsense_is_refused_with_the_file_the_key_and_what_is_accepted() {
    for (line, expected) in [
        ("geometry: big", "bot_desktop.geometry is \"big\", but must be WIDTHxHEIGHT"),
        ("geometry: 99999x1", "from 200 to 8192"),
        ("geometry: [1280, 720]", "is a list"),
        ("geometry: ${NOBODY_SET_THIS}", "is that variable set"),
        ("geometry: ${SECRET}", "is \"${SECRET}\""),
        ("auto_start: maybe", "true or false"),
        ("min_free_memory_mb: 1,536", "a number of megabytes"),
        ("min_free_memory_mb: 2GB", "a number of megabytes"),
        ("idle_stop_minutes: yes", "a number of minutes"),
        ("idle_stop_minutes: .nan", "a number of minutes"),
        ("idle_stop_minutes: 1e300", "a number of minutes"),
        ("placement: cloud", "auto, gateway or terminal"),
        ("geometry:1280x720", "bot_desktop is \"geometry:1280x720\", but must be a section"),
        ("geometry: 1280x720\n\tauto_start: true", "line 3"),
        ("geometry: 1280x720\n\tauto_start: true", "indent with spaces, not tabs"),
        ("geometry:\u{a0}1280x720\n  auto_start: true", "replace the no-break space"),
        ("geometry: 1280x720\n\u{a0}\u{a0}auto_start: true", "line 3 is indented with no-break spaces"),
        ("geometry: 1280x720\n```", "remove the ``` lines"),
    ] {
        let message = load(format!("bot_desktop:\n  {line}\n"), "SECRET=hunter2").unwrap_err().to_string();
        assert!(message.contains("config.yaml") && message.contains(expected), "{message}");
        assert!(!message.contains("hunter2"), "{message}");
    }
}

#[test]
fn files_past_the_limits_are_refused() {
    let message = |text: String| load(text, "").unwrap_err().to_string();
    assert!(message("a: 1\n---\n".to_owned()).contains("--- at line 2"));
    assert!(message("#".repeat(2 << 20)).contains("larger than 1024 KiB"));
    assert!(message("[".repeat(1 << 20)).contains("nest more than 128 deep at line 1"));
}

#[test]
fn another_encoding_is_refused_where_it_would_change_a_setting() {
    let utf16: Vec<_> = "TERMINAL_ENV=docker\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for dotenv in [utf16.as_slice(), b"AGENT_BROWSER_PROFILE=/home/ren\xe9\n"] {
        assert!(load("", dotenv).unwrap_err().to_string().ends_with(".env: it is not saved as UTF-8"));
    }
    assert_eq!(
        load("", b"# \xe9\nNAME=Ren\xe9\nTERMINAL_ENV=docker").unwrap().placement.backend(),
        Some("docker")
    );
}

#[test]
fn a_setting_that_lacks_its_indentation_is_noted() {
    let config = load("model: x\nbot_desktop:\ngeometry: 800x600\n", "").unwrap();
    assert_eq!(config.unknown_keys, ["geometry (not indented)"]);
}

#[test]
fn a_sandboxed_terminal_takes_the_screen_with_it_unless_told_otherwise() {
    for (text, dotenv, expected) in [
        ("terminal: {backend: Docker}", "", Some("docker")),
        ("", "TERMINAL_ENV=docker", Some("docker")),
        ("terminal: {env_type: docker}", "", Some("docker")),
        ("terminal: {env_type: local}", "TERMINAL_ENV=docker", Some("docker")),
        ("terminal: {backend: singularity}\nbot_desktop: {placement: terminal}", "", Some("singularity")),
        ("terminal: {backend: local}", "TERMINAL_ENV=docker", None),
        ("terminal: {backend: ssh}\nbot_desktop: {placement: gateway}", "", None),
        ("bot_desktop: {placement: terminal}", "", None),
    ] {
        assert_eq!(load(text, dotenv).unwrap().placement.backend(), expected, "{text}");
    }
    for backend in ["modal", "daytona", "vercel_sandbox", "dokcer"] {
        let placement = load(format!("terminal: {{backend: {backend}}}"), "").unwrap().placement;
        assert_eq!(placement, Placement::Refused(backend.to_owned()));
    }
}

#[test]
fn an_image_is_pinned_by_the_file_or_by_a_variable_that_differs() {
    let usual = "nousresearch/hermes-sandbox:desktop";
    for (line, dotenv, expected) in [
        ("", String::new(), (usual, false)),
        ("", format!("TERMINAL_DOCKER_IMAGE={usual}"), (usual, false)),
        ("", "TERMINAL_DOCKER_IMAGE=mine:V1".to_owned(), ("mine:V1", true)),
        (&format!("docker_image: {usual}"), "TERMINAL_DOCKER_IMAGE=mine".to_owned(), (usual, true)),
    ] {
        let placement = load(format!("terminal:\n  backend: docker\n  {line}\n"), &dotenv).unwrap().placement;
        let Placement::Sandbox(crate::hermes::Terminal::Docker(docker)) = placement else { panic!() };
        assert_eq!((docker.image.as_str(), docker.is_pinned), expected);
    }
}

#[test]
fn an_ssh_setting_that_openssh_would_misread_is_refused() {
    for (settings, dotenv, expected) in [
        ("", "", "terminal.ssh_host is not set"),
        ("ssh_host: -oProxyCommand=x", "", "must be a host name"),
        ("ssh_host: 'box:2222'", "", "the port goes in ssh_port"),
        ("ssh_host: box, ssh_user: two words", "", "must be a user name"),
        ("ssh_host: box", "TERMINAL_SSH_PORT=ssh", "TERMINAL_SSH_PORT must be a port number"),
    ] {
        let message =
            load(format!("terminal: {{backend: ssh, {settings}}}"), dotenv).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}
