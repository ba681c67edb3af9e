//! Writes a report as one page that fetches nothing and runs no script.

use super::document::{Block, Chart};

const HEAD: &str = r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
"#;

pub fn render(blocks: &[Block]) -> String {
    let links = blocks.iter().enumerate().filter_map(|(number, block)| match block {
        Block::Heading(text) => Some(format!("<a href=\"#s{number}\">{}</a>\n", escape(text))),
        _ => None,
    });
    let contents: String = links.collect();
    let body = blocks.iter().enumerate().map(|(number, block)| match block {
        Block::Title(text) => {
            format!("{}{}<nav>\n{contents}</nav>\n", element("title", text), element("h1", text))
        }
        Block::Heading(text) => format!("<h2 id=\"s{number}\">{}</h2>\n", escape(text)),
        Block::Paragraph(text) => element("p", text),
        Block::Lead(text) => format!("<p class=\"lead\">{}</p>\n", escape(text)),
        Block::List(items) => format!("<ul>\n{}</ul>\n", elements("li", items)),
        Block::Table(lines) => table(lines),
        Block::Summary(lines) => format!("<div class=\"summary\">{}</div>\n", table(lines)),
        Block::Figures { charts, table: lines } => figures(charts, lines),
        Block::Markdown(_) => String::new(),
    });
    format!("{HEAD}<style>\n{}</style>\n{}", include_str!("style.css"), body.collect::<String>())
}

fn figures(charts: &[Chart], lines: &[Vec<String>]) -> String {
    let figure = |Chart { title, caption, svg }: &Chart| {
        let (title, caption) = (element("b", title), escape(caption));
        format!("<figure><figcaption>{title}{caption}</figcaption>\n{svg}</figure>\n")
    };
    let charts: String = charts.iter().map(figure).collect();
    let mut html = format!("<div class=\"charts\">\n{charts}</div>\n");
    if !lines.is_empty() {
        html += &format!("<details><summary>As a table</summary>\n{}</details>\n", table(lines));
    }
    html
}

fn table(lines: &[Vec<String>]) -> String {
    let line = |(index, fields): (usize, &Vec<String>)| {
        format!("<tr>{}</tr>\n", elements(if index == 0 { "th" } else { "td" }, fields))
    };
    let lines: String = lines.iter().enumerate().map(line).collect();
    format!("<div class=\"table\"><table>\n{lines}</table></div>\n")
}

fn elements(tag: &str, texts: &[String]) -> String {
    texts.iter().map(|text| element(tag, text)).collect()
}

fn element(tag: &str, text: &str) -> String {
    format!("<{tag}>{}</{tag}>\n", escape(text))
}

/// For an element's content. No attribute holds a run's text.
fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
