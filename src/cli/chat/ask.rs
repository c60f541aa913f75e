//! Putting a bot's approvals and questions to the person at the terminal.

use std::io::{self, IsTerminal as _};

use tokio::io::{AsyncBufReadExt as _, BufReader, Lines, Stdin};

use crate::bridges::chat::{Answer, Prompt, Request};
use crate::cli::output::{inert, printable};

const DENY: &str = "deny";

#[derive(Default)]
pub(super) struct Asker {
    /// The prompt that is on show, with the answers so far to its questions.
    current: Option<(Prompt, Vec<Vec<String>>)>,
    answered: Vec<String>,
    lines: Option<Lines<BufReader<Stdin>>>,
}

impl Asker {
    /// Shows the first of the open prompts, unless it is on show already.
    pub(super) fn follow(&mut self, open: Vec<Prompt>) {
        let first = open.into_iter().find(|prompt| !self.answered.contains(&prompt.id));
        if first.as_ref() == self.current.as_ref().map(|(prompt, _)| prompt) {
            return;
        }
        if self.current.is_some() {
            eprintln!("\n[withdrawn]");
        }
        self.current = first.map(|prompt| (prompt, Vec::new()));
        // What was typed for the last prompt must not answer this one.
        crate::os::stdio::discard_typed_input();
        self.show();
    }

    /// Gives a prompt's id and its answer. Cancelling it loses nothing.
    pub(super) async fn answer(&mut self) -> (String, Answer) {
        loop {
            if !io::stdin().is_terminal() && self.current.is_none() {
                std::future::pending::<()>().await;
            }
            // Lines are read even while nothing is asked, so that none is left over for the next prompt.
            let line = self.line().await;
            let Some((prompt, answers)) = &mut self.current else {
                if line.is_none() {
                    std::future::pending::<()>().await;
                }
                continue;
            };
            let line = line.unwrap_or_default();
            let answer = match &prompt.request {
                Request::Approval { choices, .. } => approval(line.trim(), choices).map(Answer::Choice),
                Request::Questions { questions } => {
                    let question = &questions[answers.len()];
                    answers.push(picks(line.trim(), &question.choices, question.multi_select));
                    (answers.len() == questions.len()).then(|| Answer::Texts(answers.clone()))
                }
            };
            if let Some(answer) = answer {
                let id = prompt.id.clone();
                self.answered.push(id.clone());
                self.current = None;
                return (id, answer);
            }
            self.show();
        }
    }

    /// `None` with no terminal, or at its end.
    async fn line(&mut self) -> Option<String> {
        io::stdin().is_terminal().then_some(())?;
        self.lines.get_or_insert_with(|| BufReader::new(tokio::io::stdin()).lines()).next_line().await.ok()?
    }

    fn show(&self) {
        let Some((prompt, answers)) = &self.current else { return };
        let (text, hint, otherwise) = match &prompt.request {
            Request::Approval { command, description, choices, .. } => {
                // Escaped, since a control character could hide a part of what is being approved.
                let command = command
                    .replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
                    .replace('\n', "\n    ");
                (
                    format!("The bot asks to run ({}):\n    {command}", inert(description)),
                    format!("{} [{DENY}]", choices.join(", ")),
                    "denied",
                )
            }
            Request::Questions { questions } => {
                let question = &questions[answers.len()];
                let choices = question
                    .choices
                    .iter()
                    .zip(1..)
                    .map(|(choice, number)| format!("  {number}. {}", inert(choice)));
                let text = [question.text.clone()].into_iter().chain(choices).collect::<Vec<_>>().join("\n");
                (
                    text,
                    if question.multi_select { "Answers, with commas between" } else { "Answer" }.to_owned(),
                    "skipped",
                )
            }
        };
        if io::stdin().is_terminal() {
            eprint!("{}\n{}: ", printable(&text), inert(&hint));
        } else {
            eprintln!("{}\n[{otherwise}: there is no terminal to ask on]", printable(&text));
        }
    }
}

/// `None` if the line is no choice.
fn approval(line: &str, choices: &[String]) -> Option<String> {
    let wanted = match line.to_lowercase().as_str() {
        "" | "n" | "no" => DENY.to_owned(),
        "y" | "yes" => "once".to_owned(),
        other => other.to_owned(),
    };
    (wanted == DENY || choices.contains(&wanted)).then_some(wanted)
}

/// A number stands for that choice, unless it is a choice itself. Anything else is free text.
fn picks(line: &str, choices: &[String], multi_select: bool) -> Vec<String> {
    let parts = if multi_select { line.split([',', '，']).map(str::trim).collect() } else { vec![line] };
    let pick = |part: &str| {
        let numbered = part.parse::<usize>().ok().and_then(|number| choices.get(number.checked_sub(1)?));
        numbered
            .filter(|_| !choices.iter().any(|choice| choice == part))
            .map_or(part, String::as_str)
            .to_owned()
    };
    parts.into_iter().filter(|part| !part.is_empty()).map(pick).collect()
}
