// All that the pane says in its own words.

export const words = {
  agentInControl: "The bot is in control",
  youInControl: "You are in control",
  otherInControl: "Someone else is in control",
  connecting: "Connecting…",
  reconnecting: "Reconnecting…",
  reconnectingDetail: "The connection was lost. Whoever had control still has it.",
  displaced: "Someone else took over. You are watching.",

  /** @param {string} reason */
  needsYou: (reason) => `The bot needs you: ${reason}`,
  needsYouTitle: "Needs you",

  start: "Start",
  stop: "Stop",
  takeOver: "Take over",
  handBack: "Hand back",
  handBackForce: "Hand back (force)",
  confirmStop: "Stop this screen? Its programs will close.",
  confirmForce: "Someone else may be in the middle of a login. Give control to the bot anyway?",

  stopped: "This screen is stopped",
  stoppedDetail: "Start it to give the bot a desktop.",
  /** @param {string} detail */
  stoppedBecause: (detail) => `It stopped because ${detail}.`,
  /** @param {string} blocker */
  blocked: (blocker) => `It cannot start: ${blocker}.`,
  starting: "Starting the desktop…",
  stopping: "Stopping…",
  recovering: "The desktop crashed and is coming back…",
  unreachable: "This bot’s sandbox does not answer",
  unreachableDetail: "Its screen may still be running there. Whoever had control still has it.",
  retry: "Try again",
  imageTitle: "This sandbox runs another image",
  /** @param {string} current @param {string} target */
  imageDetail: (current, target) =>
    `It runs ${current}. Switching to ${target} recreates the container, so whatever was installed in it is lost.`,
  switchImage: "Switch image",
  keepImage: "Keep current image",
  switching: "Changing the image…",
  loadFailed: "The viewer did not load",
  reload: "Reload",
  unavailable: "This bot is not available",

  signIn: "Sign in",
  token: "Token",
  tokenDetail: "Open the link that “botscreen up” prints, or enter the server’s token.",
  tokenWrong: "The server did not accept that token.",

  install: "Install",
  installTitle: "Some packages are missing",
  /** @param {string[]} missing */
  installDetail: (missing) => `This machine lacks ${missing.join(", ")}.`,
  installing: "Installing…",
  installCancelled: "The install was cancelled.",
  installFailed: "The install did not finish. The log says why.",
  sudoPassword: "sudo password",
  sudoDetail: "Installing takes root. The password goes to sudo once and is not kept.",
  proceed: "Continue",
  cancel: "Cancel",
};
