//! An Apptainer or Singularity instance. Hermes's own instances have random names that it records
//! nowhere, so a screen gets one of its own from the same image.

use std::fmt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde::{Deserialize, Serialize};

use super::{PlaceError, Progress, Result, digest};
use crate::hermes::Profile;
use crate::os::sys::Spawn as _;
use crate::os::{self, Step, file};
use crate::state::ControlDir;

/// Where the home is inside. On the host it is a folder of the profile.
const HOME: &str = "/home/bot";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Instance {
    program: PathBuf,
    name: String,
}

impl Instance {
    pub(super) async fn provide(profile: &Profile, image: &str, progress: Progress<'_>) -> Result<Self> {
        let program = which::which("apptainer").or_else(|_| which::which("singularity")).map_err(|_| {
            PlaceError::Undecided(
                "neither apptainer nor singularity is on PATH; install one of them".to_owned(),
            )
        })?;
        let instance = Self { program, name: format!("botscreen_{}", digest(profile.key())) };
        match instance.check().await {
            Err(PlaceError::Gone(_)) => {}
            running => return running.map(|()| instance),
        }
        progress(&format!("Starting an instance of {image}"));
        let files = ControlDir::of(profile).apptainer_files();
        let (home, scratch) = (files.join("home"), files.join("scratch"));
        // The last instance's temp files name processes of a pid namespace that is gone.
        std::fs::remove_dir_all(&scratch).ok();
        file::create_private_dir(&home)?;
        file::create_private_dir(&scratch)?;

        let mut command = Command::new(&instance.program);
        // Without `--workdir`, /tmp would be 64 MiB of memory, which one web page can fill.
        command.args(["instance", "start", "--containall", "--workdir"]).arg(scratch);
        command.arg("--home").arg(format!("{}:{HOME}", home.display())).args([image, &instance.name]);
        run(command, format!("start an instance of {image}")).await?;
        Ok(instance)
    }

    pub(super) fn command(&self, script: &str) -> Command {
        let mut command = Command::new(&self.program);
        // Without `--cleanenv`, the sandbox would get this process's variables, with any secret in them.
        command.args(["--quiet", "exec", "--cleanenv", "--pwd", HOME, &format!("instance://{}", self.name)]);
        command.args(["sh", "-c", script]);
        command
    }

    pub(super) async fn check(&self) -> Result<()> {
        let mut command = Command::new(&self.program);
        command.args(["instance", "list", &self.name]);
        let list = run(command, "list instances".to_owned()).await?;
        if list.contains(&self.name) { Ok(()) } else { Err(PlaceError::Gone(format!("{self} has stopped"))) }
    }

    pub(super) async fn stop(&self) -> Result<()> {
        let mut command = Command::new(&self.program);
        command.args(["instance", "stop", &self.name]);
        run(command, format!("stop {self}")).await.map(drop)
    }
}

impl fmt::Display for Instance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "instance {}", self.name)
    }
}

async fn run(mut command: Command, step: String) -> Result<String> {
    let program = command.get_program().to_owned();
    command.stdin(Stdio::null()).close_inherited_files();
    let ran =
        tokio::process::Command::from(command).kill_on_drop(true).output().await.step("run", program)?;
    if ran.status.success() {
        return Ok(String::from_utf8_lossy(&ran.stdout).into_owned());
    }
    Err(PlaceError::Failed { step, cause: os::quote(&String::from_utf8_lossy(&ran.stderr)) })
}
