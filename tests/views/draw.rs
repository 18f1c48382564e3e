//! Pictures show everything, and nothing in them overlaps.

use roxmltree::{Document, Node};

use crate::support::Scratch;
use crate::{AWKWARD, corpus_models, models, read, succeed};

fn svg(args: &[&str]) -> String {
    let scratch = Scratch::new();
    let file = scratch.path("picture.svg");
    let ran = crate::support::distinguo(["draw", "-o", &file].iter().chain(args));
    assert_eq!(ran.exit, 0, "{args:?}: {ran:#?}");
    read(&file)
}

fn marked<'d>(picture: &'d Document, attribute: &str) -> Vec<Node<'d, 'd>> {
    picture.descendants().filter(|node| node.has_attribute(attribute)).collect()
}

fn texts<'d>(picture: &'d Document) -> Vec<&'d str> {
    picture.descendants().filter(|it| it.has_tag_name("text")).filter_map(|it| it.text()).collect()
}

fn assert_no_overlap(model: &str) {
    let text = svg(&[model]);
    let picture = Document::parse(&text).unwrap();
    for figure in marked(&picture, "data-figure") {
        let extent = |frame: Node| {
            ["x", "y", "width", "height"].map(|it| frame.attribute(it).unwrap().parse().unwrap())
        };
        let is_frame = |node: &Node| matches!(node.attribute("class"), Some("box" | "label"));
        let frames: Vec<[f64; 4]> = figure.descendants().filter(is_frame).map(extent).collect();
        assert!(!frames.is_empty(), "{model}");
        for (index, a) in frames.iter().enumerate() {
            for b in &frames[..index] {
                let apart = |at: usize| a[at] + a[at + 2] <= b[at] || b[at] + b[at + 2] <= a[at];
                assert!(apart(0) || apart(1), "{model}: {a:?} overlaps {b:?}");
            }
        }
    }
}

#[test]
fn no_box_overlaps_another() {
    models().iter().for_each(|model| assert_no_overlap(model));
}

#[test]
#[ignore = "reads the corpus"]
fn corpus_pictures_have_no_overlaps() {
    corpus_models().iter().for_each(|model| assert_no_overlap(model));
}

#[test]
fn a_picture_has_each_state_transition_guard_and_timeout() {
    let text = svg(&["examples/retransmit.dgo:Client"]);
    let picture = Document::parse(&text).unwrap();
    assert_eq!((marked(&picture, "data-node").len(), marked(&picture, "data-edge").len()), (2, 7));
    for line in ["Waiting", "ack(b) if b == block / done", "after wait else / gave_up"] {
        assert!(texts(&picture).contains(&line), "{line}");
    }
}

#[test]
fn of_a_large_machine_a_chosen_part_is_drawn() {
    let scratch = Scratch::new();
    let edges = (0..500).map(|at| format!("s{at} -> s{} [label=\"a/x\"]\n", (at + 1) % 500));
    let ring = scratch.file("ring.dot", format!("digraph {{ {} }}", edges.collect::<String>()));
    let text = svg(&[&ring, "--from", "s300", "--states", "3"]);
    let picture = Document::parse(&text).unwrap();
    let texts = texts(&picture);
    assert_eq!(marked(&picture, "data-node").len(), 3);
    assert!(texts.contains(&"s302") && texts.contains(&"only a part is drawn: 3 of 500 states"));

    let dot = scratch.path("whole.dot");
    succeed(["draw", &ring, "-o", &dot]);
    assert_eq!(read(&dot).matches("a / x").count(), 500);
}

#[test]
fn names_stay_text() {
    let scratch = Scratch::new();
    let (model, dot) = (scratch.file("awkward.dgo", AWKWARD), scratch.path("awkward.dot"));
    let text = svg(&[&model]);
    let picture = Document::parse(&text).unwrap();
    assert!(texts(&picture).contains(&"<b>&amp;"));
    assert!(texts(&picture).contains(&"'\"><svg onload=x>"));
    succeed(["draw", &model, "-o", &dot]);
    assert!(read(&dot).contains(r#"label="'\"><svg onload=x>""#));
    assert!(read(&dot).contains(r#"label="\\N""#));
}
