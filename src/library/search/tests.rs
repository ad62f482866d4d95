//! The short cuts find what reading every step finds.

use super::*;
use crate::{
    formats::{Source, SourceKind},
    testing::Folder,
};
use proptest::prelude::*;
use serde_json::{Value, json};

const WORDS: &str = "((ant|bee|cow|steps) ){0,2}";

fn step() -> impl Strategy<Value = Value> {
    (0..6, WORDS, WORDS, WORDS).prop_map(|(kind, said, typed, printed)| {
        let reply = json!({"analysis": said, "plan": "", "commands": [{"keystrokes": typed}]});
        let call = json!({"function_name": "bash", "arguments": {"command": typed}});
        let observation = json!({"results": [{"content": printed}]});
        match kind {
            0 => json!({"source": "user", "message": said}),
            1 => json!({"source": "user", "message": said, "is_copied_context": true}),
            2 | 3 => json!({"source": "agent", "message": reply.to_string(), "observation": observation}),
            _ => json!({"source": "agent", "message": said, "tool_calls": [call], "observation": observation}),
        }
    })
}

fn document() -> impl Strategy<Value = Value> {
    (prop::collection::vec(step(), 1..9), 0..3, 0..4).prop_map(|(mut steps, numbering, shape)| {
        let count = steps.len();
        for (index, step) in steps.iter_mut().enumerate() {
            step["step_id"] = match numbering {
                0 => Value::Null,
                1 if index + 1 == count => json!(1),
                _ => json!(10 + index),
            };
        }
        let agent = json!({"name": "terminus-2"});
        let decoy = json!({"steps": [{"source": "user", "message": "ant"}, {}]});
        match shape {
            0 => json!({"agent": agent, "steps": steps}),
            1 => json!({"steps": steps, "agent": agent}),
            2 => json!({"reward": 1, "trajectory": {"agent": agent, "steps": steps}}),
            _ => json!({"extra": decoy, "agent": agent, "steps": steps}),
        }
    })
}

fn row(folder: &Folder, text: &str) -> (Arc<Run>, Trajectory) {
    let source = Source {
        path: folder.write("run.json", text),
        kind: SourceKind::Named,
    };
    let recording = source.read().remove(0);
    let run = Run::new(&source, 0, &recording);
    (Arc::new(run), recording.trajectory)
}

#[test]
fn an_early_hit_needs_none_of_the_later_steps() {
    let steps = vec![json!({"source": "user", "message": "an ant"}); 9];
    let text = serde_json::to_string_pretty(&json!({ "steps": steps })).unwrap();
    let (run, _) = row(&Folder::new(), &text);
    let query = Query::new("ant", false, None).unwrap();
    let first_half = &text.as_bytes()[..text.len() / 2];
    let hit = query.early_hit(&run, first_half, text.find("ant").unwrap());
    assert_eq!(hit.unwrap().at, "1");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 500, ..crate::testing::seeded() })]
    #[test]
    fn the_first_hit_is_that_of_the_whole_run(
        document in document(),
        text in "ant|bee cow|steps|cow\\|bee|\\.\\{4\\}",
        only in prop::option::of(prop::sample::select(<Field as clap::ValueEnum>::value_variants())),
    ) {
        let folder = Folder::new();
        let (run, whole) = row(&folder, &document.to_string());
        let query = Query::new(&text, true, only).unwrap();
        let found = query.search_source(&[run]).pop().flatten();
        prop_assert_eq!(found, query.first_hit(&whole));
    }
}
