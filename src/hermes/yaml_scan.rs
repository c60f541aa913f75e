//! A pass over YAML's lines before the parser gets them. It knows comments, quotes and block texts, and nothing else.

/// The parser's time grows with the square of the depth of `[` and `{`.
const MAX_DEPTH: usize = 128;

#[derive(Default)]
struct Scanner {
    depth: usize,
    quote: Option<char>,
    /// Within brackets, a plain word may go on in the next line.
    is_in_word: bool,
}

/// Where a line opens a block text with `|` or `>`.
struct Header {
    /// The column of the key or the dash that it is the value of.
    parent: usize,
    /// The offset just after the sign.
    end: usize,
}

/// Refuses brackets that nest too deep. It also states the indentation of each block text that begins with a tab, which
/// `PyYAML` reads and our parser otherwise does not.
pub(super) fn prepare(text: &str) -> Result<String, String> {
    let indent = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let (mut scanner, mut prepared) = (Scanner::default(), String::with_capacity(text.len()));
    let mut lines = (1..).zip(text.split_inclusive('\n')).peekable();
    while let Some((number, line)) = lines.next() {
        let header = scanner
            .scan(line)
            .map_err(|()| format!("brackets nest more than {MAX_DEPTH} deep at line {number}"))?;
        let start = prepared.len();
        prepared += line;
        let Some(Header { parent, end }) = header else { continue };
        let mut is_first =
            !line[end..].trim_start_matches(['+', '-']).starts_with(|sign: char| sign.is_ascii_digit());
        let is_blank = |line: &str| line.trim_matches([' ', '\r', '\n']).is_empty();
        while let Some((_, content)) = lines.next_if(|(_, next)| is_blank(next) || indent(next) > parent) {
            if !is_blank(content)
                && std::mem::take(&mut is_first)
                && content[indent(content)..].starts_with('\t')
            {
                prepared.insert_str(start + end, &(indent(content) - parent).to_string());
            }
            prepared += content;
        }
    }
    Ok(prepared)
}

impl Scanner {
    /// Fails past the greatest depth.
    fn scan(&mut self, line: &str) -> Result<Option<Header>, ()> {
        self.is_in_word &= self.depth > 0;
        let (mut parent, mut word_start, mut previous) = (0, 0, ' ');
        let mut letters = line.char_indices().peekable();
        while let Some((place, letter)) = letters.next() {
            let is_before_space = letters.peek().is_none_or(|(_, next)| next.is_whitespace());
            match (self.quote, letter) {
                (Some('"'), '\\') => drop(letters.next()),
                (Some(quote), _) => self.quote = Some(quote).filter(|quote| *quote != letter),
                (None, '#') if previous.is_whitespace() => break,
                (None, ':') if is_before_space || (self.depth > 0 && !self.is_in_word) => {
                    (parent, self.is_in_word) = (word_start, false);
                }
                (None, '[' | '{') if self.depth > 0 || !self.is_in_word => {
                    (self.depth, self.is_in_word) = (self.depth + 1, false);
                }
                (None, ']' | '}') if self.depth > 0 => {
                    (self.depth, self.is_in_word) = (self.depth - 1, false);
                }
                (None, ',') if self.depth > 0 => self.is_in_word = false,
                _ if self.is_in_word || letter.is_whitespace() => {}
                (None, '-' | '?') if is_before_space => parent = place,
                (None, '-') if line.starts_with("--- ") && place < 3 => {}
                // An anchor or a tag.
                (None, '&' | '!') => {
                    while letters
                        .next_if(|(_, next)| !next.is_whitespace() && !",[]{}".contains(*next))
                        .is_some()
                    {}
                }
                (None, '|' | '>') if self.depth == 0 => return Ok(Some(Header { parent, end: place + 1 })),
                (None, '"' | '\'') => (self.quote, word_start) = (Some(letter), place),
                (None, _) => (self.is_in_word, word_start) = (true, place),
            }
            if self.depth > MAX_DEPTH {
                return Err(());
            }
            previous = letter;
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use crate::hermes::yaml::parse;

    #[test]
    fn only_real_nesting_counts_and_a_block_text_may_begin_with_a_tab() {
        let many = "[{".repeat(200);
        let text = format!(
            "# {many}\na: \"\\\" {many}\n  {many}\"\nb: it's {many} # {many}\nc: ['{many}''{many}']\nd:\n  - e: |-\n\n      \tfirst\n      {many}\n    f: 1\n"
        );
        let document = parse(&text).unwrap();
        assert_eq!(document["d"].items()[0]["e"].text(), Some(&*format!("\n\tfirst\n{many}")));
        assert_eq!(document["d"].items()[0]["f"].text(), Some("1"));
        for start in ["", "a: ", "- &x ", "a: [it's, ", "--- ", "a: |\n  text\nb: ", "{\"a\":"] {
            assert!(parse(&format!("{start}{many}")).unwrap_err().contains("nest more than"), "{start}");
        }
    }
}
