//! The one table of actions. Keys, the footer, the help, the palette and `docs/keys.md` all come from it.

/// Where an action is offered.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Everywhere,
    List,
    Review,
}

pub struct Spec {
    pub action: Action,
    /// Its name in the palette.
    pub name: &'static str,
    pub keys: &'static [&'static str],
    pub scope: Scope,
    pub group: &'static str,
    /// A word or two for the footer.
    pub hint: &'static str,
    pub help: &'static str,
}

macro_rules! actions {
    ($($group:literal { $($action:ident $name:literal $keys:tt $scope:ident $hint:literal $help:literal;)* })*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub enum Action { $($($action,)*)* }

        pub const ACTIONS: &[Spec] = &[$($(Spec {
            action: Action::$action,
            name: $name,
            keys: &$keys,
            scope: Scope::$scope,
            group: $group,
            hint: $hint,
            help: $help,
        },)*)*];
    };
}

actions! {
    "Label" {
        Accept "accept" ["a"] Review "accept and next" "Accept the label as shown, and go to the next unreviewed run";
        SetBoundary "boundary-here" ["m"] Review "boundary here" "Put the boundary on this call";
        ExposesError "exposes-error" ["1"] Review "error" "The first checks expose an error";
        SupportsPass "supports-pass" ["2"] Review "pass" "The first checks support a pass";
        NoResult "no-result" ["3"] Review "no result" "The first checks give no effective result";
        NotChecked "not-checked" ["0"] Review "not checked" "The agent never checked the candidate";
        SwitchType "switch-type" ["t"] Review "type" "Switch whether the boundary call includes the first check (shown as +)";
        NoCandidate "no-candidate" ["X"] Review "no candidate" "No candidate ever formed";
        MarkCheck "mark-check" ["x"] Review "check" "Mark or unmark this call as a check";
        MarkRepair "mark-repair" ["p"] Review "repair" "Mark or unmark this call as the first repair";
        Note "note" ["o"] Review "note" "Write a note";
        EditNote "edit-note" ["Ctrl-o"] Review "editor" "Write the note in $EDITOR";
        Skip "skip" ["s"] Review "unsure" "Skip this run as unsure";
        Adjudicate "adjudicate" ["A"] Review "adjudicate" "Accept as a ruling that outranks other people's labels";
        Undo "undo" ["u"] Everywhere "undo" "Undo your last change to a label or a note";
    }
    "Move" {
        Down "down" ["j", "Down"] Everywhere "down" "Down";
        Up "up" ["k", "Up"] Everywhere "up" "Up";
        PageDown "page-down" ["PageDown", "Ctrl-d"] Everywhere "page down" "Down a page";
        PageUp "page-up" ["PageUp", "Ctrl-u"] Everywhere "page up" "Up a page";
        Top "top" ["g", "Home"] Everywhere "top" "To the top";
        Bottom "bottom" ["G", "End"] Everywhere "bottom" "To the bottom";
        Open "open" ["Enter"] Everywhere "open" "Open the run or the subagent; unfold the call";
        Back "back" ["Esc"] Everywhere "back" "Go back";
        NextPane "next-pane" ["Tab", "Right"] Review "pane" "To the next pane";
        PreviousPane "previous-pane" ["BackTab", "Left"] Review "pane" "To the previous pane";
        ScrollDown "scroll-down" ["J", "Space"] Review "more" "Scroll the call's text down, from any pane";
        ScrollUp "scroll-up" ["K"] Review "scroll up" "Scroll the call's text up, from any pane";
        NextRun "next-run" ["]"] Review "next run" "To the next run";
        PreviousRun "previous-run" ["["] Review "previous run" "To the previous run";
        ToBoundary "to-boundary" ["b"] Review "boundary" "To the boundary";
        NextCheck "next-check" ["c"] Review "next check" "To the next check";
        PreviousCheck "previous-check" ["C"] Review "previous check" "To the previous check";
        NextWrite "next-write" ["}"] Review "next write" "To the next write of a deliverable";
        PreviousWrite "previous-write" ["{"] Review "previous write" "To the previous write of a deliverable";
        NextJudge "next-judge" ["d"] Review "judges' boundaries" "To the next judge's boundary";
    }
    "Read" {
        Task "task" ["i"] Review "task" "Show the task's instruction";
        Evaluation "evaluator-output" ["v"] Review "evaluator" "Show the recorded evaluator output";
        Labels "labels" ["L"] Review "labels" "Show every label of this run, with its whole note";
        Rubric "rubric" ["H"] Everywhere "rubric" "Show how to label";
        Warnings "warnings" ["w"] Everywhere "warnings" "Show problems with files and labels";
        Fold "fold" ["z"] Review "unfold" "Unfold or fold this call's long text";
        FoldAll "fold-all" ["Z"] Review "unfold all" "Keep every call unfolded, or stop doing so";
        Search "search" ["/"] Everywhere "search" "Search every run or, in a run, its text, folded or not";
        NextHit "next-hit" ["n"] Review "next hit" "To the next hit";
        PreviousHit "previous-hit" ["N"] Review "previous hit" "To the previous hit";
        Copy "copy" ["y"] Everywhere "copy" "Copy the run's name, the command, or the text of the pane in focus";
        Pager "pager" ["Ctrl-p"] Everywhere "pager" "Open the call and its output, or the page in focus, in $PAGER";
    }
    "Replay" {
        Replay "replay" ["r"] Everywhere "replay" "Replay to the boundary and run the evaluator; in the list, for every listed run";
        ReplayHere "replay-here" ["R"] Review "replay to here" "Replay to this call, and run the evaluator";
        StopReplay "stop-replay" ["S"] Everywhere "stop" "Stop the batch and this run's replay; in the list, everything";
        Controls "controls" ["="] Everywhere "controls" "Test the verdict: replay the whole run, and the task's reference solution";
        ReplayJudges "replay-judges" ["D"] Everywhere "dispute" "Replay each judge's boundary, to see whether the dispute matters";
        Timeline "timeline" ["T"] Review "timeline" "Grade the state after every call that changes something";
        Compare "compare-output" ["O"] Review "compare" "Show this call's recorded output beside the replayed one";
        Changes "changed-files" ["F"] Review "files" "Show the files changed up to the boundary, and after it";
        Shell "shell" ["!"] Review "shell" "Open a shell in the state after this call";
        ReplayPane "replay-pane" ["V"] Review "hide" "Hide the replay pane, or show the stored replay at the boundary";
    }
    "Calibrate" {
        Judge "judge" ["P"] Everywhere "judge" "Ask the panel of LLM judges about this run; in the list, about every listed run";
        Scores "scorecard" ["#"] Everywhere "scorecard" "Score the judges against people's labels";
        Queue "disputed-first" ["Q"] List "disputed first" "Put disputed runs first, to find the judges' faults";
    }
    "Diagnose" {
        Report "report" ["%"] Everywhere "report" "Show the diagnostics of the runs that the filter keeps";
        NextFinding "findings" ["E"] Everywhere "findings" "To the next audit finding; in the list, keep the runs that have one";
        SideBySide "side-by-side" ["|"] Everywhere "side by side" "Put another run of this task beside this one, aligned at the boundaries";
        Tag "tag" ["+"] Everywhere "tag" "Edit this run's tags";
        Bookmark "bookmark" ["*"] Everywhere "bookmark" "Bookmark this run, or stop doing so";
        CopyLink "copy-address" ["Y"] Everywhere "copy address" "Copy an address that `trajlens` opens at this call";
        CopyExcerpt "copy-excerpt" ["M"] Review "excerpt" "Copy this call and its output as Markdown, for a bug report";
    }
    "Score" {
        Score "score" ["$"] Everywhere "score" "Have the verifier score this run; in the list, every listed run";
        ScoreDetails "score-details" ["I"] Everywhere "grades" "Show each criterion's distribution, with the verifier's reasoning";
        Curve "progress-curve" ["~"] Review "curve" "Score the run as it goes, and draw that along the strip";
        Verifier "verifier" ["&"] Everywhere "verifier" "Show how well the scores rank runs, and where they disagree with rewards";
    }
    "Teach" {
        Continue "continue" ["U"] Everywhere "teacher" "Let the teacher take over at the boundary; in the list, in every listed run";
        Exclude "exclude" ["^"] Everywhere "exclude" "Keep this run out of training data, or let it in again";
    }
    "List" {
        Filter "filter" ["f"] Everywhere "filter" "Filter the runs";
        SaveFilter "save-filter" ["W"] List "save filter" "Save the filter under a name, to use as @NAME";
        SortNext "sort-next" [">"] List "sort" "Sort by the next column";
        SortPrevious "sort-previous" ["<"] List "sort" "Sort by the previous column";
        SortReverse "sort-reverse" ["-"] List "reverse" "Reverse the order";
    }
    "General" {
        Export "export" ["e"] Everywhere "export" "Export the calibration set";
        Palette "palette" [":"] Everywhere "commands" "Run a command by name, or go to an address";
        Help "help" ["?"] Everywhere "help" "Show the keys and the marks";
        Suspend "suspend" ["Ctrl-z"] Everywhere "suspend" "Go to your shell; `fg` comes back";
        Interrupt "interrupt" ["Ctrl-c"] Everywhere "interrupt" "Stop running replays, or else quit";
        Quit "quit" ["q"] Everywhere "quit" "Quit; close a pop-up";
    }
}

impl Action {
    pub fn spec(self) -> &'static Spec {
        &ACTIONS[self as usize]
    }
}

impl Spec {
    pub fn offered_in(&self, scope: Scope) -> bool {
        self.scope == Scope::Everywhere || self.scope == scope
    }
}
