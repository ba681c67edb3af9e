//! What a report is made of. Its strings are plain text, which each format escapes.

pub enum Block {
    Title(String),
    Heading(String),
    Paragraph(String),
    /// A paragraph that stands out.
    Lead(String),
    List(Vec<String>),
    /// The first line holds the titles.
    Table(Vec<Vec<String>>),
    /// A table that is read whole, and so must fit a phone.
    Summary(Vec<Vec<String>>),
    /// The same figures in both forms. Markdown has only the table.
    Figures {
        charts: Vec<Chart>,
        table: Vec<Vec<String>>,
    },
    /// The program's own words, never a run's. Only Markdown has them.
    Markdown(String),
}

pub struct Chart {
    pub title: String,
    pub caption: String,
    pub svg: String,
}
