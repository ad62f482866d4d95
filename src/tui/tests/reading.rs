use super::*;
use crossterm::event::MouseButton;

fn numbers(count: usize) -> String {
    (1..=count).map(|n| format!("{n}\n")).collect()
}

#[test]
fn the_task_is_shown_without_the_harness_prompt_and_the_evaluator_with_its_tests() {
    let home = Folder::new();
    let mut session = Session::sample(&home, "Hq4vN8c");
    insta::assert_snapshot!("task", session.press("i").screen());
    session
        .press("v")
        .shows("Reward 0")
        .shows("✗ test_hyphenated_names");
    session
        .press("v")
        .hides("Reward 0")
        .press("?G")
        .shows("Likely a check");
}

#[test]
fn long_output_is_folded_and_scrolls_past_65535_lines() {
    let home = Folder::new();
    let mut session = Session::reviewing(&home, &shell_run(&[("seq 70000", &numbers(70_000))]));
    session.press("J").shows("69968 lines folded");
    session
        .press("z<Tab><End>")
        .shows("70000")
        .shows("100%")
        .press("g")
        .shows("$ seq 70000");
}

#[test]
fn search_reaches_folded_text_and_counts_its_hits() {
    let home = Folder::new();
    let long = format!("{}a Needle here\n{}", numbers(500), numbers(500));
    let mut calls = vec![("true", ""); 900];
    (calls[891], calls[895]) = (("cat log", long.as_str()), ("grep needle x", ""));
    let mut session = Session::reviewing(&home, &shell_run(&calls));
    session
        .press("/needle<Enter>")
        .shows("893.0 needle 1 of 2")
        .shows("a Needle here");
    session
        .press("n")
        .shows("897.0 needle 2 of 2")
        .press("n")
        .shows("1 of 2");
    session
        .press("/Needle<Enter>")
        .shows("1 of 1")
        .press("/thread<Enter>")
        .shows("is not in this run");
}

#[test]
fn hostile_and_awkward_text_is_shown_cleanly() {
    let home = Folder::new();
    let hostile = "\x1b[?1049h\x1b[2J\0\x1b]0;x\x07\u{9b}";
    let output = format!(
        "{hostile}safe\n10%\r50%\r100%\x1b[K\nall:\n\tcc\tx\n日本語{}",
        "w".repeat(250_000)
    );
    let mut run: Value = serde_json::from_str(&shell_run(&[(hostile, &output)])).unwrap();
    run["trial_name"] = hostile.into();
    run["agent"] = json!({"model_name": hostile});
    let mut session = Session::reviewing(&home, &run.to_string());
    insta::assert_snapshot!("awkward", session.screen());
    session
        .press("z<Tab><End>")
        .shows("100%")
        .press("<Esc><Esc>")
        .shows("␛[?1049h");
}

#[test]
fn writes_and_edits_read_alike_whichever_tool_made_them() {
    let home = Folder::new();
    let calls = json!([
        {"name": "Write", "arguments": {"file_path": "a.py", "content": "x = 1\ny = 2\n"}},
        {"name": "bash", "arguments": {"command": "cd /app && cat > a.py <<'E'\nx = 1\nE"}},
        {"name": "edit", "arguments": {"filePath": "a.py", "oldString": "x = 1\ny = 2", "newString": "x = 1\ny = 3"}},
    ]);
    let step = json!({"message": "Three ways.", "reasoning_content": "a\nb", "tool_calls": calls,
        "observation": {"results": [{"content": "ok"}]}});
    let mut session = Session::reviewing(&home, &json!({"steps": [step]}).to_string());
    session.press("g").shows("2 lines of reasoning folded");
    insta::assert_snapshot!("edit", session.press("G").screen());
}

#[test]
fn the_mouse_moves_the_cursor_and_scrolls_what_it_is_over() {
    let home = Folder::new();
    let click = MouseEventKind::Down(MouseButton::Left);
    let mut session = Session::reviewing(
        &home,
        &shell_run(&[("a", ""), ("b", &numbers(30)), ("c", "")]),
    );
    session.press("m").mouse(click, 10, 6).shows("$ b");
    session
        .mouse(MouseEventKind::ScrollDown, 50, 8)
        .hides("$ b")
        .shows("┌ 3.0");
    session
        .mouse(MouseEventKind::ScrollDown, 10, 8)
        .shows("$ c");
    session.mouse(click, 2, 1).shows("$ a");
}

#[test]
fn the_palette_runs_commands_and_goes_to_addresses() {
    let home = Folder::new();
    let mut session = Session::sample(&home, "Hq4vN8c");
    session
        .press(":2.0<Enter>")
        .shows("┌ 2.0")
        .press(":99.0<Enter>")
        .shows("no call 99.0");
    session
        .press(":no-cand")
        .shows("No candidate ever formed")
        .press("<Enter>")
        .shows("you none no candidate");
}

#[test]
fn a_subagent_is_entered_and_left_and_cannot_hold_the_boundary() {
    let home = Folder::new();
    let mut inner: Value = serde_json::from_str(&shell_run(&[("grep -r inner", "")])).unwrap();
    inner["trajectory_id"] = "s".into();
    let run = json!({"subagent_trajectories": [inner], "steps": [{"tool_calls": [{"name": "spawn"}],
        "observation": {"results": [{"subagent_trajectory_ref": [{"trajectory_id": "s"}]}]}}]});
    let mut session = Session::reviewing(&home, &run.to_string());
    session
        .press("j")
        .shows("Enter goes in")
        .press("<Enter>j")
        .shows("$ grep -r inner");
    session
        .press("m")
        .shows("subagent's call")
        .press("<Esc>")
        .shows("1.0 spawn");
}
