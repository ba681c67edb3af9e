//! Writes a report as Markdown.

use super::document::Block;

pub fn render(blocks: &[Block]) -> String {
    let texts = blocks.iter().map(|block| match block {
        Block::Title(text) => format!("# {}\n", escape(text)),
        Block::Heading(text) => format!("## {}\n", escape(text)),
        Block::Paragraph(text) => format!("{}\n", escape(text)),
        Block::Lead(text) => format!("**{}**\n", escape(text)),
        Block::List(items) => items.iter().map(|item| format!("- {}\n", escape(item))).collect(),
        Block::Table(lines) | Block::Figures { table: lines, .. } => table(lines),
        Block::Markdown(text) => format!("{text}\n"),
    });
    texts.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")
}

fn table(lines: &[Vec<String>]) -> String {
    let [titles, rest @ ..] = lines else { return String::new() };
    let line = |fields: &Vec<String>| {
        format!("| {} |\n", fields.iter().map(|it| escape(it)).collect::<Vec<_>>().join(" | "))
    };
    let rule = "|---".repeat(titles.len()) + "|\n";
    line(titles) + &rule + &rest.iter().map(line).collect::<String>()
}

/// Escapes only what could be markup where it stands, so that the source stays readable.
fn escape(text: &str) -> String {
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
