//! Markdown in which users' text stays text.

pub fn table<Line: AsRef<[String]>>(
    titles: &[impl AsRef<str>],
    rows: impl IntoIterator<Item = Line>,
) -> String {
    let head = line(titles) + &"|---".repeat(titles.len()) + "|\n";
    rows.into_iter().fold(head, |all, row| all + &line(row.as_ref()))
}

fn line(cells: &[impl AsRef<str>]) -> String {
    let cells: Vec<_> = cells.iter().map(|cell| escape(cell.as_ref())).collect();
    format!("| {} |\n", cells.join(" | "))
}

/// Escapes only what could be markup where it stands, so that the source stays readable, and
/// keeps to one line.
pub fn escape(text: &str) -> String {
    let text = text.replace(char::is_control, " ");
    let text = text.trim();
    let mut escaped = String::new();
    for (at, c) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        let in_word =
            || before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric);
        let numbers_a_list =
            || after.starts_with(' ') && before.chars().all(|c| c.is_ascii_digit());
        let is_markup = match c {
            '\\' | '`' | '*' | '[' | ']' | '<' | '>' | '|' | '&' | '#' | '~' | '$' | '@' => true,
            '_' => !in_word(),
            '-' | '+' => before.is_empty() && after.starts_with([' ', '-']),
            ':' => after.starts_with("//"),
            '.' => before.ends_with("www") || numbers_a_list(),
            ')' => numbers_a_list(),
            _ => false,
        };
        escaped.extend(is_markup.then_some('\\').into_iter().chain([c]));
    }
    escaped
}
