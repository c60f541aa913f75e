//! All that writes to DSH's home: install, uninstall, the switches, and the rows for MCP servers.
//!
//! Each holds DSH's lock, works out every file before it writes the first, and writes in an order that leaves DSH
//! able to start if it is cut short.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use serde::Serialize;
use serde_json::{Value, json};

use super::bundle::{self, Row};
use super::home::Turn;
use super::manifest::Manifest;
use super::old_plugins::{self, Legacy, Record, SERVER_ROW};
use super::{Bridge, Capability, Error, Result, refuse};
use crate::hermes::ConfigFile;
use crate::os::{Step as _, file};

/// What has been done, or with `dry_run`, would be.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Changes {
    #[serde(skip)]
    dry_run: bool,
    pub(crate) steps: Vec<String>,
    pub(crate) notes: Vec<String>,
}

impl Changes {
    fn step(&mut self, verb: &str, path: &Path, act: impl FnOnce() -> crate::os::Result<()>) -> Result<()> {
        if !self.dry_run {
            act()?;
        }
        self.steps.push(format!("{verb} {}", path.display()));
        Ok(())
    }

    fn write(&mut self, path: &Path, text: &str) -> Result<()> {
        if fs::read(path).is_ok_and(|old| old == text.as_bytes()) {
            return Ok(());
        }
        self.step("write", path, || {
            path.parent().map(file::create_private_dir).transpose()?;
            file::save(path, text)
        })
    }
}

impl Bridge {
    pub(crate) fn install(&self, dry_run: bool) -> Result<Changes> {
        if !self.dsh.exists() && which::which("dsh").is_ok() {
            if dry_run {
                let steps =
                    vec![format!("have DSH create {}, and install there", self.dsh.folder().display())];
                return Ok(Changes { steps, ..Changes::default() });
            }
            self.have_dsh_create_profile();
        }
        let (_turn, mut changes) = self.begin(dry_run)?;
        let (before, mut record) = (Manifest::load(&self.dsh.manifest())?, self.record());
        let mut manifest = before.clone();
        record.unload(&mut manifest, &mut changes.notes)?;
        manifest.set_dependency(bundle::NAME, Some(&format!("link:{}", self.dsh.bundle().display())))?;
        manifest.set_bundle(bundle::NAME, true)?;
        let legacy = Legacy::of(&self.dsh)?;
        let link = self.dsh.bundle_link();
        if link.exists() && !link.is_symlink() {
            refuse!("{} is in the way; move it", link.display());
        }

        let settings = self.first_settings(&legacy, &mut changes.notes)?;
        changes.write(&self.dsh.settings_file(), &settings)?;
        changes.write(&self.dsh.bundle().join("record.json"), &file::encode_record(&record))?;
        let servers = if legacy.had_servers {
            self.rows_in_place_of(&legacy, &mut changes.notes)
        } else {
            self.server_rows()?
        };
        self.write_bundle(servers, &mut changes)?;
        if fs::read_link(&link).ok() != Some(self.dsh.bundle()) {
            changes.step("link", &link, || {
                link.parent().map(file::create_private_dir).transpose()?;
                file::remove(&link);
                std::os::unix::fs::symlink(self.dsh.bundle(), &link).step("create", &link)
            })?;
        }
        legacy.patch.map(|patch| changes.write(&self.dsh.patches()[0], &patch.text)).transpose()?;
        if manifest != before {
            changes.write(&self.dsh.manifest(), &manifest.text())?;
        }
        Ok(changes)
    }

    /// The settings stay, for another install.
    pub(crate) fn uninstall(&self, dry_run: bool) -> Result<Changes> {
        if !self.dsh.exists() {
            return Ok(Changes::default());
        }
        let (_turn, mut changes) = self.begin(dry_run)?;
        let before = Manifest::load(&self.dsh.manifest())?;
        let mut manifest = before.clone();
        if before.has_bundle(bundle::NAME) || before.has_dependency(bundle::NAME) {
            manifest.set_bundle(bundle::NAME, false)?;
            manifest.set_dependency(bundle::NAME, None)?;
            self.record().load_again(&mut manifest, &mut changes.notes)?;
            changes.write(&self.dsh.manifest(), &manifest.text())?;
        }
        for path in [self.dsh.bundle_link(), self.dsh.bundle()] {
            if path.is_symlink() || (path.exists() && path == self.dsh.bundle()) {
                changes.step("remove", &path, || fs::remove_dir_all(&path).step("remove", &path))?;
                // The parent folder stays unless it is empty.
                path.parent().filter(|_| !dry_run).map(fs::remove_dir);
            }
        }
        Ok(changes)
    }

    pub(crate) fn switch(&self, capabilities: &[Capability], is_on: bool) -> Result<Changes> {
        let (_turn, mut changes) = self.begin(false)?;
        let settings: Vec<_> =
            capabilities.iter().map(|capability| (capability.section(), "enabled", json!(is_on))).collect();
        self.write_settings(&settings, &mut changes)?;
        if capabilities.contains(&Capability::Mcp) && self.dsh.is_installed() {
            self.write_bundle(self.server_rows()?, &mut changes)?;
        }
        Ok(changes)
    }

    /// Changes settings that are worked out under the lock.
    pub(super) fn configure(
        &self,
        settings: impl FnOnce() -> Result<Vec<(String, &'static str, Value)>>,
    ) -> Result<()> {
        let (_turn, mut changes) = self.begin(false)?;
        self.write_settings(&settings()?, &mut changes)
    }

    pub(super) fn replace_server_rows(&self, rows: Vec<Row>, dry_run: bool) -> Result<Changes> {
        if !self.dsh.is_installed() {
            return Err(Error::NotInstalled(self.dsh.name.clone()));
        }
        let (_turn, mut changes) = self.begin(dry_run)?;
        self.write_bundle(rows, &mut changes)?;
        Ok(changes)
    }

    /// The bundle's rows for MCP servers, as this program would write them.
    pub(super) fn server_rows(&self) -> Result<Vec<Row>> {
        let rows = bundle::rows(&self.dsh).into_iter().filter(|row| row.id.starts_with(SERVER_ROW));
        rows.map(|row| row.repointed(&self.dsh)).collect()
    }

    fn begin(&self, dry_run: bool) -> Result<(Option<Turn>, Changes)> {
        self.dsh.check_exists()?;
        Ok(((!dry_run).then(|| self.dsh.lock()).transpose()?, Changes { dry_run, ..Changes::default() }))
    }

    /// DSH makes the profiles that it ships when they are first named. If it cannot, `begin` says what to do.
    fn have_dsh_create_profile(&self) {
        let mut dsh = Command::new("dsh");
        dsh.args(["--profile", &self.dsh.name, "--dump-config"]).env("DSH_HOME", self.dsh.home.path());
        dsh.stdin(Stdio::null()).output().ok();
    }

    fn record(&self) -> Record {
        file::load_record(&self.dsh.bundle().join("record.json")).unwrap_or_default()
    }

    /// The settings file with the bot's home in it, since DSH may not get our environment. The first time, it also
    /// gets the old plugin's settings.
    fn first_settings(&self, legacy: &Legacy, notes: &mut Vec<String>) -> Result<String> {
        let mut file = ConfigFile::at(&self.dsh.settings_file())?;
        if !self.dsh.bundle().exists() && self.dsh.has_bundle(old_plugins::BRIDGE) {
            legacy.carry_over(&mut file, notes)?;
        }
        let home = json!(self.bot()?.key());
        if file.text("hermes", "home").is_none() || (self.bot.is_some() && !file.has("hermes", "home", &home))
        {
            file.set("hermes", "home", &home)?;
        }
        notes.extend(
            file.text("hermes", "home")
                .map(|home| format!("DSH plays the bot of {home}; hermes.home in its settings says so.")),
        );
        Ok(file.content())
    }

    fn write_settings(&self, settings: &[(String, &str, Value)], changes: &mut Changes) -> Result<()> {
        let mut file = ConfigFile::at(&self.dsh.settings_file())?;
        for (section, key, value) in settings {
            if !file.has(section, key, value) {
                file.set(section, key, value)?;
            }
        }
        changes.write(&self.dsh.settings_file(), &file.content())
    }

    fn write_bundle(&self, mut servers: Vec<Row>, changes: &mut Changes) -> Result<()> {
        for row in &mut servers {
            row.disabled = !self.offers(Capability::Mcp);
        }
        bundle::files(&self.dsh, &servers)?.iter().try_for_each(|(path, text)| changes.write(path, text))
    }
}
