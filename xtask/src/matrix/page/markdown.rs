//! Writes a report as Markdown.

use super::document::Block;
use crate::markdown::{escape, table};

pub fn render(blocks: &[Block]) -> String {
    let texts = blocks.iter().map(|block| match block {
        Block::Title(text) => format!("# {}\n", escape(text)),
        Block::Heading(text) => format!("## {}\n", escape(text)),
        Block::Paragraph(text) => format!("{}\n", escape(text)),
        Block::Lead(text) => format!("**{}**\n", escape(text)),
        Block::List(items) => items.iter().map(|item| format!("- {}\n", escape(item))).collect(),
        Block::Table(lines) | Block::Summary(lines) | Block::Figures { table: lines, .. } => {
            lines.split_first().map(|(titles, rows)| table(titles, rows)).unwrap_or_default()
        }
        Block::Markdown(text) => format!("{text}\n"),
    });
    texts.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")
}
