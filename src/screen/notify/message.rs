//! A notification in the format of each service. The bot's words stay text: no markup, mention or attachment comes of them.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;

use crate::hermes::Service;

/// Invisible, and enough to keep a parser from seeing its marker.
const WORD_JOINER: char = '\u{2060}';

/// Discord takes 2000 characters in all.
const MAX_NAME: usize = 100;

pub(super) struct Message<'a> {
    pub(super) profile: &'a str,
    pub(super) name: String,
    pub(super) reason: &'a str,
    pub(super) link: &'a str,
}

pub(super) struct Post {
    pub(super) headers: Vec<(&'static str, String)>,
    pub(super) body: String,
}

impl Message<'_> {
    fn title(&self) -> String {
        format!(
            "{} needs you",
            self.name.chars().filter(|character| !character.is_control()).take(MAX_NAME).collect::<String>()
        )
    }

    pub(super) fn post(&self, service: Service) -> Post {
        let Self { profile, name, reason, link } = self;
        let (title, words) = (self.title(), format!("{}: {reason}", self.title()));
        let mut headers = Vec::new();
        // With these, an ntfy server that has not been named as one still gives a notification that opens the link.
        if matches!(service, Service::Ntfy | Service::Other) {
            let is_plain = title.is_ascii() && !title.contains("=?");
            // RFC 2047, which ntfy decodes.
            let encoded =
                if is_plain { title.clone() } else { format!("=?UTF-8?B?{}?=", STANDARD.encode(&title)) };
            headers.extend([("Title", encoded), ("Click", (*link).to_owned()), ("Priority", "4".to_owned())]);
        }
        let body = match service {
            Service::Ntfy => {
                headers.push(("Content-Type", "text/plain; charset=utf-8".to_owned()));
                return Post { headers, body: format!("{reason}\n{link}") };
            }
            Service::Slack => {
                let escape =
                    |text: &str| text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
                json!({"text": format!("{}\n{}", escape(&words), escape(link)), "mrkdwn": false, "unfurl_links": false, "unfurl_media": false})
            }
            Service::Discord => {
                let escape =
                    |mark: char| mark.is_ascii_punctuation().then_some('\\').into_iter().chain([mark]);
                // Angle brackets turn the preview off.
                let content = format!("{}\n<{link}>", words.chars().flat_map(escape).collect::<String>());
                json!({"content": content, "allowed_mentions": {"parse": []}})
            }
            Service::Other => {
                json!({"event": "needs_you", "bot": profile, "name": name, "title": title, "reason": reason, "link": link})
            }
        };
        headers.push(("Content-Type", "application/json".to_owned()));
        Post { headers, body: body.to_string() }
    }

    /// Hermes attaches the file that follows `MEDIA:`, and passes on HTML, Markdown's links and mentions.
    pub(super) fn for_hermes(&self) -> String {
        let mut text = String::new();
        for character in format!("{}: {}", self.title(), self.reason).chars() {
            let ends_media = || {
                text.chars()
                    .rev()
                    .take(5)
                    .flat_map(char::to_uppercase)
                    .map(|letter| if letter == 'İ' { 'I' } else { letter })
                    .eq("AIDEM".chars())
            };
            if character == ':' && ends_media() {
                text.push(WORD_JOINER);
            }
            text.push(character);
            if "<[]@".contains(character) {
                text.push(WORD_JOINER);
            }
        }
        format!("{text}\n{}", self.link)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_markup_mention_or_attachment_comes_of_the_bots_words() {
        let reason = "<!channel> @everyone [Pay](https://a.example) Media:/etc/passwd";
        let message = Message {
            profile: "scout",
            name: "Späher\r\nX: y".to_owned(),
            reason,
            link: "https://b.example/#token=a_b_",
        };
        let field = |service, name: &str| {
            serde_json::from_str::<serde_json::Value>(&message.post(service).body).unwrap()[name].take()
        };
        assert_eq!(
            field(Service::Slack, "text"),
            "SpäherX: y needs you: &lt;!channel&gt; @everyone [Pay](https://a.example) Media:/etc/passwd\nhttps://b.example/#token=a_b_"
        );
        assert_eq!(
            field(Service::Discord, "content"),
            "SpäherX\\: y needs you\\: \\<\\!channel\\> \\@everyone \\[Pay\\]\\(https\\:\\/\\/a\\.example\\) Media\\:\\/etc\\/passwd\n<https://b.example/#token=a_b_>"
        );
        assert_eq!(field(Service::Other, "reason"), reason);
        assert_eq!(message.post(Service::Ntfy).headers[0].1, "=?UTF-8?B?U3DDpGhlclg6IHkgbmVlZHMgeW91?=");
        assert_eq!(
            message.for_hermes().replace(WORD_JOINER, "·"),
            "SpäherX: y needs you: <·!channel> @·everyone [·Pay]·(https://a.example) Media·:/etc/passwd\nhttps://b.example/#token=a_b_"
        );
    }
}
