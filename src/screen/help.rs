//! The agent's call for a person, and how it reaches one.

use std::io::{Read as _, Seek as _};
use std::os::unix::process::CommandExt as _;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use super::{Error, Result, Screen};
use crate::hermes::{Config, Variables};
use crate::os::process::{self, Process, Signal, describe_exit};
use crate::os::sys::Spawn as _;
use crate::os::{self, Step};
use crate::protocol::HelpSent;
use crate::state::Help;
use crate::state::share_link::{self, Role, ShareLink};

const LINK_LIFETIME: Duration = Duration::from_hours(1);
const NOTIFY_TIMEOUT: Duration = Duration::from_secs(20);

impl Screen {
    /// Shows the screen as needing a person until the next hand-back. It waits for nobody.
    pub(super) fn ask_for_help(&self, reason: &str) -> Result<HelpSent> {
        let reason = reason.trim();
        if reason.is_empty() {
            return Err(Error::Impossible("say what the person is needed for".to_owned()));
        }
        let locked = self.lease.lock()?;
        let lease = locked.read();
        // An agent that asks in a loop must not keep a phone ringing.
        let is_repeat = Help::pending(&self.state, &lease).is_some_and(|help| help.is_like(reason));
        if !is_repeat {
            Help::ask(&self.state, reason, &lease)?;
        }
        drop(locked);
        self.note_use();

        let settings = Config::load_help(self.profile.home())?;
        let command = settings.notify_command.filter(|_| !is_repeat);
        if command.is_none() && !settings.share_link {
            return Ok(HelpSent::default());
        }
        let link = ShareLink::issue(&self.profile, Role::Control, LINK_LIFETIME)?
            .url(&share_link::base(self.profile.root()));
        // What the command prints may hold its secrets, so that goes to the log and not to the agent.
        let notify = |command: String| {
            self.notify(&command, reason, &link).inspect_err(|error| tracing::warn!("{error}")).is_ok()
        };
        let notified = command.map(notify);
        if notified == Some(false) {
            let locked = self.lease.lock()?;
            Help::mark_unsent(&self.state, &locked.read())?;
        }
        Ok(HelpSent { notified, link: settings.share_link.then_some(link) })
    }

    /// The agent's words reach the command only as variables, so no shell ever reads them as code.
    fn notify(&self, script: &str, reason: &str, link: &str) -> os::Result<()> {
        let variables = Variables::load(self.profile.home())?;
        let run = || {
            let mut output = tempfile::tempfile()?;
            let mut command = Command::new("sh");
            command.args(["-c", script]).current_dir(self.profile.home()).envs(variables.all_in_file());
            command.envs([
                ("BOTSCREEN_BOT", self.profile.name()),
                ("BOTSCREEN_BOT_NAME", &os::quote(&self.profile.card().display_name)),
                ("BOTSCREEN_REASON", &os::quote(reason)),
                ("BOTSCREEN_LINK", link),
            ]);
            command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?);
            let mut child = command.process_group(0).close_inherited_files().spawn()?;
            if Process::open(child.id().cast_signed())
                .is_some_and(|process| !process.wait(Instant::now() + NOTIFY_TIMEOUT))
            {
                process::signal_group(&child, Signal::KILL);
            }
            let (status, mut words) = (child.wait()?, Vec::new());
            output.rewind()?;
            output.take(1000).read_to_end(&mut words)?;
            let failure =
                format!("it {}: {}", describe_exit(status), os::quote(&String::from_utf8_lossy(&words)));
            if status.success() { Ok(()) } else { Err(std::io::Error::other(failure)) }
        };
        run().step("run", "bot_desktop.notify_command")
    }
}
