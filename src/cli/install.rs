//! `install`.

use std::io::{self, IsTerminal as _};
use std::path::Path;
use std::process::ExitCode;

use anyhow::bail;

use super::output::say;
use crate::screen::Screen;
use crate::screen::install::{Attendance, Installer, Needs, Privilege};

pub(super) fn install(screen: &Screen, novnc_dir: Option<&Path>, yes: bool) -> anyhow::Result<ExitCode> {
    let code = install_packages(screen, novnc_dir, yes)?;
    if code != ExitCode::SUCCESS {
        return Ok(code);
    }
    let needs = Needs::of(&screen.profile, novnc_dir);
    if !needs.missing.is_empty() {
        bail!("still missing: {}\n{}", needs.missing.join(", "), needs.advice.join("\n"));
    }
    say!("Everything is installed.")?;
    Ok(ExitCode::SUCCESS)
}

/// Installs what the distribution has of what is missing, and gives the package manager's status.
pub(super) fn install_packages(
    screen: &Screen,
    novnc_dir: Option<&Path>,
    yes: bool,
) -> anyhow::Result<ExitCode> {
    let needs = Needs::of(&screen.profile, novnc_dir);
    if needs.command.is_none() {
        return Ok(ExitCode::SUCCESS);
    }
    let installer = Installer::begin(&needs)?;
    let (command, interactive) = (&installer.command, io::stdin().is_terminal());
    match installer.privilege {
        Privilege::None => {
            bail!("installing takes root, and there is no sudo here. Run this as root:\n{command}")
        }
        Privilege::SudoWithPassword if !interactive => {
            bail!("sudo wants a password, and there is no terminal to ask on. Run this:\n{command}");
        }
        _ => eprintln!("Missing: {}\n$ {command}", needs.missing.join(", ")),
    }
    if !yes && interactive && !confirm()? {
        bail!("nothing was installed");
    }
    let code = installer.run(Attendance::Terminal, |line| eprintln!("{line}"))?;
    if code != 0 {
        eprintln!("botscreen: the install failed with status {code}\n{}", needs.advice.join("\n"));
    }
    Ok(ExitCode::from(u8::try_from(code).unwrap_or(1)))
}

fn confirm() -> io::Result<bool> {
    eprint!("Run it? [Y/n] ");
    let mut answer = String::new();
    let answered = io::stdin().read_line(&mut answer)? > 0;
    Ok(answered && matches!(answer.trim().to_lowercase().as_str(), "" | "y" | "yes"))
}
