use super::*;

fn blind(home: &Folder, reviewer: &str) -> Session {
    Session::with(Settings {
        blind: true,
        ..Session::settings(home, samples(), reviewer)
    })
}

#[test]
fn nothing_leaks_in_blind_review_until_the_label_is_accepted() {
    let home = Folder::new();
    Session::open(&home, samples(), "other").press("<Enter>oTELLTALE<Enter>a");
    let mut session = blind(&home, "me");
    let order = session.app.list.keys.clone();
    for keys in [">>>", ">", ">", "Q"] {
        assert_eq!(session.press(keys).app.list.keys, order, "{keys}");
    }
    insta::assert_snapshot!("blind_list", session.press("#").screen());
    for keys in [
        "<Enter>", "v", "L", "<Esc>r", "R", "V", "T", "=", "D", "d", "b", "}", "w", "<Esc>m1",
    ] {
        session.press(keys);
        for leak in [
            "judge-a",
            "other ",
            "TELLTALE",
            "PASS",
            "Reward",
            "split",
            "rules",
            "◌",
            "◇",
            "Replay to",
        ] {
            session.hides(leak);
        }
    }
    session
        .press("a")
        .shows("Now you see the rest")
        .shows("final PASS")
        .shows("judge-a");
}

#[test]
fn a_label_is_not_blind_if_the_run_was_seen_before() {
    let home = Folder::new();
    Session::samples(&home).press("<Enter>");
    let mut session = blind(&home, "me");
    session.press("<Enter>Xa]XauXa]Xa");
    let blindness = |index: usize| {
        session
            .app
            .library
            .standing(session.app.list.keys[index])
            .my_label()
            .unwrap()
            .blind
    };
    assert_eq!(
        [0, 1, 2].map(blindness),
        [Some(false), Some(false), Some(true)]
    );
}

#[test]
fn the_rules_suggestion_looks_like_one_and_gives_its_reasons() {
    let home = Folder::new();
    let mut session = Session::sample(&home, "Wa5qH9n");
    insta::assert_snapshot!("suggested", session.screen());
    session
        .press("g}")
        .shows("◇ suggested boundary")
        .press("a[")
        .shows("◆ boundary")
        .hides("◇");
}

#[test]
fn the_scorecard_opens_the_runs_behind_a_cell() {
    let home = Folder::new();
    let mut session = Session::samples(&home);
    session
        .press("#")
        .shows("needs people's labels")
        .press("<Enter>aaa1a<Esc>#");
    insta::assert_snapshot!("scorecard", session.screen());
    session.press("<Tab><Enter>").shows("lost-branch__Ye1kC5u");
    session
        .press("<Esc>")
        .shows("1 of 15 runs")
        .press("<Esc>")
        .shows("Scorecard")
        .press(">")
        .shows("against blind labels (0)")
        .press("<Esc>")
        .shows("15 runs");
}
