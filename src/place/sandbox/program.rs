//! Getting this program to run in a place: a matching one that is there, else a copy that we upload.

use std::io::Read as _;
use std::time::Duration;

use sha2::{Digest as _, Sha256};
use tokio::io::{AsyncBufReadExt as _, AsyncReadExt as _};

use super::channel::MAX_ANSWER;
use super::{Channel, PlaceError, Progress, Result, Sandbox};
use crate::guest;
use crate::os::{self, Step};
use crate::state::ControlDir;

const OURSELVES: &str = "/proc/self/exe";

/// In the home, because a sandbox's temp folder may be tiny, or mounted `noexec`.
const COPY: &str = r#""$HOME"/.cache/botscreen/botscreen"#;

/// A script's last line, which tells that it ran at all.
const END: &str = "end-of-answer";

const PROBE_TIMEOUT: Duration = Duration::from_secs(20);
const UPLOAD_TIMEOUT: Duration = Duration::from_mins(10);

/// The line by which this program makes itself known. With `exact`, it tells every byte of its file.
pub(crate) fn identity(exact: bool) -> os::Result<String> {
    let release = format!("botscreen {} protocol {}", env!("CARGO_PKG_VERSION"), crate::protocol::VERSION);
    if !exact {
        return Ok(release);
    }
    let (mut file, mut hash) = (std::fs::File::open(OURSELVES).step("open", OURSELVES)?, Sha256::new());
    let mut buffer = vec![0; 1 << 16];
    while let length @ 1.. = file.read(&mut buffer).step("read", OURSELVES)? {
        hash.update(&buffer[..length]);
    }
    Ok(format!("{release} sha256 {}", hex::encode(hash.finalize())))
}

impl Sandbox {
    /// Fails unless the place has the desktop's programs.
    pub(crate) async fn check_programs(&self, state: &ControlDir) -> Result<()> {
        let names: Vec<_> = guest::programs().collect();
        let script =
            format!(r#"for p in {}; do command -v "$p" >/dev/null || echo "no $p"; done"#, names.join(" "));
        let lines = self.probe(state, &script).await?;
        let programs: Vec<_> =
            names.into_iter().filter(|name| lines.contains(&format!("no {name}"))).collect();
        if programs.is_empty() {
            Ok(())
        } else {
            Err(PlaceError::Missing { place: self.to_string(), programs })
        }
    }

    /// Makes sure that botscreen runs there, and gives the word by which `sh` calls it.
    async fn ensure_program(&self, state: &ControlDir, progress: Progress<'_>) -> Result<&'static str> {
        if self.probe(state, "botscreen internal identify").await?.contains(&identity(false)?) {
            return Ok("botscreen");
        }
        let exact = identity(true)?;
        if !self.probe(state, &format!("{COPY} internal identify --exact")).await?.contains(&exact) {
            progress(&format!("Copying botscreen to {self}"));
            self.within(UPLOAD_TIMEOUT, self.upload(state, &exact)).await?;
        }
        Ok(COPY)
    }

    /// Runs botscreen there with these arguments. It has to begin by printing its [`identity`].
    pub(crate) async fn run_ourselves(
        &self,
        state: &ControlDir,
        arguments: &[&str],
        progress: Progress<'_>,
    ) -> Result<Channel> {
        self.check().await?;
        let program = self.ensure_program(state, progress).await?;
        let arguments = shlex::try_join(arguments.iter().copied()).expect("a command line holds no NUL");
        self.within(PROBE_TIMEOUT, async {
            let mut channel = self.open(state, &format!("echo; exec {program} {arguments}")).await?;
            let (greeting, mut line) = (identity(false)? + "\n", Vec::new());
            // A login's start-up files may print first.
            let mut noise = (&mut channel.output).take(MAX_ANSWER);
            while let Ok(1..) = noise.read_until(b'\n', &mut line).await {
                if std::mem::take(&mut line) == greeting.as_bytes() {
                    return Ok(channel);
                }
            }
            let complaint = channel.stderr.tail().await;
            Err(match complaint.rsplit_once("botscreen: ") {
                // botscreen ran there, and has given its own reason.
                Some((_, reason)) => PlaceError::Undecided(format!("in {self}: {reason}")),
                None => self.cannot_run(complaint),
            })
        })
        .await
    }

    /// The copy takes its name only once it has run and has told the hash that we expect.
    async fn upload(&self, state: &ControlDir, exact: &str) -> Result<()> {
        let script = format!(
            r#"c={COPY}; t="$c.$$"; mkdir -p "${{c%/*}}" && cat >"$t" && chmod 700 "$t" && i=$("$t" internal identify --exact) && [ "$i" = "{exact}" ] && mv "$t" "$c" && echo && echo "$i"; rm -f "$t""#
        );
        let ourselves = tokio::fs::File::open(OURSELVES).await.step("open", OURSELVES)?;
        let said = self.open(state, &script).await?.converse(ourselves).await;
        if said.output.lines().any(|line| line == exact) {
            Ok(())
        } else {
            Err(self.cannot_run(said.complaint))
        }
    }

    /// The lines that a short script prints.
    async fn probe(&self, state: &ControlDir, script: &str) -> Result<Vec<String>> {
        self.within(PROBE_TIMEOUT, async {
            let channel = self.open(state, &format!("echo; {script}; echo {END}")).await?;
            let said = channel.converse(tokio::io::empty()).await;
            let lines: Vec<_> = said.output.lines().map(str::to_owned).collect();
            if lines.iter().any(|line| line == END) {
                return Ok(lines);
            }
            // Docker reports a failed exec on stdout.
            Err(self.unreachable(if said.complaint.is_empty() { &said.output } else { &said.complaint }))
        })
        .await
    }

    fn cannot_run(&self, complaint: String) -> PlaceError {
        let cause =
            if complaint.is_empty() { "its copy there is not what was sent".to_owned() } else { complaint };
        PlaceError::CannotRun { place: self.to_string(), cause }
    }
}
