//! The file of tuning constants keeps its own rule.

#[test]
fn every_constant_says_how_it_was_chosen() {
    let (mut comment, mut constants) = (String::new(), 0);
    for line in include_str!("../src/tuning.rs").lines() {
        if let Some(text) = line.strip_prefix("///") {
            comment += text;
            continue;
        }
        if line.starts_with("pub const") {
            constants += 1;
            let has_origin =
                [". From ", ". So ", ". Judged."].iter().any(|it| comment.contains(it));
            assert!(has_origin, "{line}");
        }
        comment.clear();
    }
    assert_ne!(constants, 0);
}
