//! The commands and their flags. The doc comments here are the `--help` text.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::ArgPredicate;
use clap::{Args, Parser, Subcommand};
use url::Url;

use super::dsh::DshArguments;
use super::manage::{ProfileCommand, SettingsCommand, SitesCommand};
use super::timeline::TimelineArguments;
use crate::agent::PictureSize;
use crate::bridges::chat::gateway::Front;
use crate::server;
use crate::state::served;

/// Gives each AI bot its own Linux desktop, which you can watch, take over and hand back.
#[derive(Debug, Parser)]
#[command(name = "botscreen", version)]
pub(super) struct Arguments {
    /// The bot to act on [default: the one that Hermes would pick]
    #[arg(short, long, global = true, value_name = "NAME")]
    pub(super) profile: Option<String>,

    /// Be a container's entry point even if not pid 1: stop every screen when the command ends
    #[arg(long)]
    pub(super) init: bool,

    #[command(subcommand)]
    pub(super) command: Command,
}

#[derive(Debug, Subcommand)]
pub(super) enum Command {
    /// Start the screen, serve the pane and print its link
    Up {
        /// First install whatever is missing
        #[arg(long)]
        install: bool,
        #[command(flatten)]
        server: ServerFlags,
    },
    /// Start the screen, and return once its desktop is usable
    Start {
        /// Which one is meant, if Hermes runs several containers for the profile
        #[arg(long, value_name = "NAME")]
        container: Option<String>,
    },
    /// Stop the screen and all that runs on it
    Stop {
        /// Even if a person has control
        #[arg(long)]
        force: bool,
        /// If its sandbox cannot be reached, give up on it and leave whatever runs there
        #[arg(long)]
        forget: bool,
    },
    /// Stop every profile's screen, and leave each lease as it is
    Shutdown,
    /// Show the screen's state; exits with 1 unless it is running
    Status(Format),
    /// Show every profile's screen
    List(Format),
    /// Give control back to the bot
    Release {
        /// Take it from the person who has it, or repair a damaged lease
        #[arg(long)]
        force: bool,
    },
    /// Print the desktop's log
    Logs {
        /// Go on printing as it grows
        #[arg(short, long)]
        follow: bool,
    },
    /// List starts, stops, crashes, takeovers, hand-backs and requests for help
    History(Format),
    /// Show what the bot has done
    Timeline(TimelineArguments),
    /// Print the screen's variables, for `eval`
    Env(Format),
    /// Run a program on the screen, and exit with its status
    Exec {
        #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
        command: Vec<OsString>,
    },
    /// Save a picture of the screen
    Screenshot {
        /// A name that ends in .png, .jpg or .jpeg
        file: PathBuf,
    },
    /// Use the bot's browser
    #[command(subcommand)]
    Browser(BrowserCommand),
    /// Ask a person to take over
    Ask(AskFlags),
    /// Use the bot's folder of files, where its downloads land
    #[command(subcommand)]
    Files(FilesCommand),
    /// Serve the agent's tools over MCP on stdin and stdout
    Mcp {
        /// Start the screen whenever a tool needs it
        #[arg(long)]
        auto_start: bool,
        /// The size that screenshots have to fit, or `full` for the screen's own. Coordinates are in a screenshot's pixels
        #[arg(long, value_name = "WxH|full", default_value_t)]
        picture_size: PictureSize,
        /// Word the results for Hermes. Needed only if it runs this through ssh or docker
        #[arg(long)]
        hermes: bool,
    },
    /// Give an agent this screen and its browser
    #[command(subcommand)]
    Connect(ConnectCommand),
    /// Talk to a bot through Hermes
    #[command(subcommand)]
    Chat(ChatCommand),
    /// Make DeepSeek Harness the same bot as Hermes
    Dsh(DshArguments),
    /// Serve the pane and the API for all profiles
    Serve(ServerFlags),
    /// Exit with 1 unless the server answers
    Health(ListenFlag),
    /// Print a link that opens this one screen for a while
    Link(LinkFlags),
    /// Try the notifications of a request for help
    #[command(subcommand)]
    Notify(NotifyCommand),
    /// See and revoke the devices that open the pane without the token
    #[command(subcommand)]
    Devices(CredentialsCommand),
    /// Print a new token, with which an agent that is elsewhere uses this bot's tools and files through the server
    #[command(args_conflicts_with_subcommands = true)]
    AgentToken {
        /// What to call it in the list
        #[arg(long, default_value = "agent")]
        name: String,
        #[command(subcommand)]
        command: Option<CredentialsCommand>,
    },
    /// Install the desktop, Chromium and noVNC from the distribution's packages
    Install {
        /// Do not ask first
        #[arg(short, long)]
        yes: bool,
        #[command(flatten)]
        novnc: NovncFlag,
    },
    /// Check the set-up, and say how to fix what is wrong
    Doctor {
        #[command(flatten)]
        format: Format,
        #[command(flatten)]
        novnc: NovncFlag,
    },
    /// Say which image the profile's Docker container is to run
    #[command(subcommand)]
    Image(ImageCommand),
    /// See and change the bot's settings
    #[command(subcommand)]
    Settings(SettingsCommand),
    /// See the sites that the bot has cookies for, and sign it out; these start its screen
    #[command(subcommand)]
    Sites(SitesCommand),
    /// Create, rename and delete bots
    #[command(subcommand)]
    Profile(ProfileCommand),
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },

    #[command(subcommand, hide = true)]
    Internal(Role),
}

#[derive(Debug, Subcommand)]
pub(super) enum NotifyCommand {
    /// Send a test through each channel; exits with 1 if any fails
    Test(Format),
}

#[derive(Debug, Subcommand)]
pub(super) enum CredentialsCommand {
    /// List them, with their ids
    List(Format),
    /// Shut one out, and end its open connections
    Revoke { id: String },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Subcommand)]
pub(super) enum ImageCommand {
    /// Move to the new image; what was installed in the old container is lost
    Switch,
    /// Stay with the image that the container has
    Keep,
}

#[derive(Debug, Subcommand)]
pub(super) enum ChatCommand {
    /// List the bots
    List(Format),
    /// Print the bot's chat so far
    History(Format),
    /// Send a message and print the reply; without a terminal, every approval is denied
    Send {
        /// The message, or - to read it from stdin
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// Stop the turn that is under way
    Interrupt,
}

#[derive(Debug, Subcommand)]
pub(super) enum BrowserCommand {
    /// Bring the browser forward, with a URL in a new tab
    Open { url: Option<String> },
    /// Print the URL of its DevTools gate, for Playwright and the like
    Endpoint,
}

#[derive(Debug, Args)]
pub(super) struct AskFlags {
    /// What the person should do
    #[arg(required_unless_present = "withdraw")]
    pub(super) reason: Option<String>,

    /// Wait for the answer; exits with 0 if it is done, and else with 1
    #[arg(long)]
    pub(super) wait: bool,

    /// Instead, take back the open request
    #[arg(long, conflicts_with_all = ["reason", "wait"])]
    pub(super) withdraw: bool,

    #[command(flatten)]
    pub(super) format: Format,
}

#[derive(Debug, Subcommand)]
pub(super) enum FilesCommand {
    /// List the files, the newest first
    List(Format),
    /// Copy a file out
    Get {
        name: String,
        /// A file, a folder, or - for stdout
        #[arg(default_value = ".", value_name = "DEST")]
        destination: PathBuf,
    },
    /// Copy a file in, and print the name that it has got; no file is replaced
    Put { file: PathBuf },
    /// Delete a file
    Rm { name: String },
    /// Print the folder's path, where the screen runs
    Path,
}

#[derive(Debug, Subcommand)]
pub(super) enum ConnectCommand {
    /// Register the MCP server and the browser in the profile's config.yaml
    Hermes {
        /// Show what would change, and leave the file alone
        #[arg(long)]
        dry_run: bool,
        /// Put back what was there before
        #[arg(long)]
        undo: bool,
        /// Use the server at this URL, of another user or machine. Its `agent-token` is read from stdin, unless the URL has ?token=
        #[arg(long, conflicts_with = "undo")]
        url: Option<String>,
    },
    /// Print the settings for any MCP client
    Mcp(RemoteFlag),
    /// Print a Playwright script that uses the bot's browser
    Playwright(RemoteFlag),
}

#[derive(Debug, Clone, Copy, Args)]
pub(super) struct RemoteFlag {
    /// For an agent that comes through the server; it gets a new token
    #[arg(long)]
    pub(super) remote: bool,
}

/// The parts that this program plays when it runs itself. They are not an interface.
#[derive(Debug, Subcommand)]
pub(super) enum Role {
    Keeper,
    Tether,
    Remote {
        screen: String,
        tenant: String,
        storage: String,
    },
    Erase {
        storage: String,
    },
    Identify {
        #[arg(long)]
        exact: bool,
    },
    Manual {
        folder: PathBuf,
    },
    Adopt,
    Exec {
        folder: PathBuf,
        #[arg(last = true)]
        command: Vec<OsString>,
    },
    Guest {
        #[arg(long)]
        announce: bool,
    },
    Confine {
        #[arg(last = true)]
        command: Vec<OsString>,
    },
}

#[derive(Debug, Clone, Copy, Args)]
pub(super) struct Format {
    /// Print JSON
    #[arg(long)]
    pub(super) json: bool,
}

#[derive(Debug, Args)]
pub(super) struct NovncFlag {
    /// The folder that holds noVNC [default: where the distribution puts it]
    #[arg(long, env = "BOTSCREEN_NOVNC_DIR", value_name = "DIR")]
    pub(super) novnc_dir: Option<PathBuf>,
}

#[derive(Debug, Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(super) struct LinkFlags {
    #[command(subcommand)]
    pub(super) command: Option<CredentialsCommand>,

    /// What to call it in the list
    #[arg(long, default_value = "", hide_default_value = true)]
    pub(super) name: String,

    /// The link cannot take over, and shows nothing while a person has control
    #[arg(long)]
    pub(super) watch: bool,

    /// How long it works; it does not expire under a person who has control through it
    #[arg(long, value_name = "TIME", default_value = "1h", value_parser = parse_duration)]
    pub(super) ttl: Duration,

    /// The base of the link [default: that of the server which was started last]
    #[arg(long, env = "BOTSCREEN_PUBLIC_URL", value_name = "URL", value_parser = server::parse_public_url)]
    pub(super) public_url: Option<Url>,

    /// Instead, end all links of all profiles, with their open connections
    #[arg(long, conflicts_with_all = ["watch", "ttl"])]
    pub(super) revoke_all: bool,
}

#[derive(Debug, Args)]
pub(super) struct ListenFlag {
    /// The server's address; with --acme, the default is 0.0.0.0:443
    #[arg(long, env = "BOTSCREEN_LISTEN", value_name = "ADDR", default_value = served::USUAL_ADDRESS, value_parser = server::parse_listen)]
    #[arg(default_value_if("acme", ArgPredicate::IsPresent, "0.0.0.0:443"))]
    pub(super) listen: server::Listen,

    /// The domain to serve HTTPS for, with a certificate from Let's Encrypt, whose terms this accepts
    #[arg(long, env = "BOTSCREEN_ACME", value_name = "DOMAIN", value_parser = server::parse_domain)]
    pub(super) acme: Option<String>,
}

#[derive(Debug, Args)]
pub(super) struct ServerFlags {
    #[command(flatten)]
    pub(super) address: ListenFlag,

    /// Serve HTTPS with the certificate and its chain in this PEM file, which is read again when it changes
    #[arg(
        long,
        env = "BOTSCREEN_TLS_CERT",
        value_name = "FILE",
        requires = "tls_key",
        conflicts_with = "acme"
    )]
    pub(super) tls_cert: Option<PathBuf>,

    /// The PEM file with that certificate's key
    #[arg(long, env = "BOTSCREEN_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    pub(super) tls_key: Option<PathBuf>,

    /// The authority that --acme asks
    #[arg(long, env = "BOTSCREEN_ACME_DIRECTORY", value_name = "URL", default_value = rustls_acme::acme::LETS_ENCRYPT_PRODUCTION_DIRECTORY)]
    pub(super) acme_directory: Url,

    /// The address of a reverse proxy: the base of links, and an accepted Host and Origin
    #[arg(long, env = "BOTSCREEN_PUBLIC_URL", value_name = "URL", value_parser = server::parse_public_url)]
    pub(super) public_url: Option<Url>,

    /// Let pages of this origin frame the pane; it can be repeated
    #[arg(long = "frame-origin", env = "BOTSCREEN_FRAME_ORIGIN", value_name = "ORIGIN", value_delimiter = ',', value_parser = server::parse_origin)]
    pub(super) frame_origins: Vec<String>,

    /// Stand in front of the Hermes gateway at this URL, or with `auto`, of the one that runs here
    #[arg(long, env = "BOTSCREEN_GATEWAY", value_name = "URL")]
    pub(super) gateway: Option<Front>,

    /// Stop a gateway that was started for a chat once it has been unused for this long
    #[arg(long, env = "BOTSCREEN_GATEWAY_IDLE", value_name = "TIME", default_value = "5m", value_parser = parse_duration)]
    pub(super) gateway_idle: Duration,

    #[command(flatten)]
    pub(super) novnc: NovncFlag,
}

pub(super) fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let span = text.trim().parse::<jiff::Span>().ok();
    let duration = span.and_then(|span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok());
    let duration = duration.and_then(|duration| Duration::try_from(duration).ok());
    duration
        .filter(|duration| !duration.is_zero())
        .ok_or("expected a length of time with its unit, such as 90s, 15m, 1h or 2d")
}
