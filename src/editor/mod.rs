//! A language server for `.dgo` files.

mod buffer;
mod completion;
mod navigation;
mod server;
mod verdicts;

pub use server::language_server;

#[cfg(test)]
mod tests {
    use super::buffer::Buffer;
    use crate::syntax::symbols::Kind;

    /// The checker does not share the resolver's code, so it notices a use that a renaming misses.
    #[test]
    fn each_name_of_the_examples_can_be_renamed() {
        let (mut renamed, mut refused) = (0, Vec::new());
        for file in [
            "wallet",
            "gear",
            "brake",
            "leases",
            "mqtt",
            "charts/oven",
            "choices/broker",
            "networks/alternating_bit",
            "programs/finally_closes",
        ] {
            let buffer = Buffer::new(
                file,
                &std::fs::read_to_string(format!("examples/{file}.dgo")).unwrap(),
            );
            for symbol in buffer
                .symbols
                .all
                .iter()
                .filter(|it| it.kind != Kind::Proc || it.name.text != "main")
            {
                renamed += 1;
                refused.extend(
                    buffer
                        .rename(symbol.name.span.range().start, "fresh_name")
                        .err()
                        .map(|why| format!("{file}: {}: {why}", symbol.name.text)),
                );
            }
        }
        assert!(renamed > 200 && refused.is_empty(), "{renamed}: {refused:#?}");
    }

    #[test]
    fn what_is_joined_by_name_stays_so() {
        let text = r#"enum Colour { Red }
        machine A { param d: int  param e: int  input go  output c(it: Colour)  initial state S { on go { emit c(Red) } } }
        machine B { param d: int  param f: int  input c(it: string)  initial state S { on c(it) if it == "Red" } }
        system Both = A -> B"#;
        let buffer = Buffer::new("", text);
        let edits = |old, new| {
            buffer.rename(text.find(old).unwrap(), new).ok().map(|it| it.as_array().unwrap().len())
        };
        assert_eq!([edits("d: int", "g"), edits("c(it", "g")], [Some(2), Some(4)]);
        assert_eq!([edits("e: int", "f"), edits("Red", "Green")], [None, None]);
    }

    #[test]
    fn no_place_in_a_half_written_file_is_too_much() {
        let text = "machine é { input \"a 😀\"(x: int) // {\r\n initial state S { on \"a 😀\"(x) { let y = x[0].z; emit } } } system N { part p: é wire p.";
        for (end, _) in text.char_indices() {
            let buffer = Buffer::new("", &text[..end]);
            assert!(buffer.outline().is_array() && buffer.completions(end).is_array());
            assert_eq!(buffer.hover(end).is_some(), !buffer.definitions(end).is_empty());
            buffer.mistakes().iter().for_each(|it| _ = buffer.range(it.span()));
        }
    }
}
