use super::*;
use crate::{
    label::{Draft, Kind, Line, Record},
    testing::Folder,
    trajectory::TrajectoryId,
};

const ID: TrajectoryId = TrajectoryId(7);

fn subject() -> Subject {
    Subject {
        id: ID,
        case_id: "'); DROP TABLE entries; --".into(),
        task_name: None,
    }
}

fn human(source: &str, label: &str, second: i64) -> Record {
    Record {
        created_at: jiff::Timestamp::from_second(second).ok(),
        ..Record::new(label.parse().unwrap(), source, Kind::Human)
    }
}

fn import(store: &mut Store, record: Record) -> usize {
    let line = Line {
        case_id: String::new(),
        task_name: None,
        record,
        trajectory_id: None,
        candidate_reward: None,
    };
    store.import(&[(subject(), line)]).unwrap()
}

#[test]
fn undo_steps_back_through_acceptance_and_draft_across_restarts() {
    let folder = Folder::new();
    let open = || Store::open(&folder.path("new/labels.db")).unwrap();
    let draft = Draft {
        note: "hm".into(),
        ..Draft::default()
    };
    let accepted = human("me", "2.0 no result", 1);
    open()
        .append(&subject(), "me", &Entry::Draft(draft.clone()))
        .unwrap();
    open()
        .append(&subject(), "me", &Entry::Accept(accepted.clone()))
        .unwrap();
    let state = || {
        let dossier = open().dossier(ID).unwrap();
        (dossier.people, dossier.drafts.get("me").cloned())
    };
    assert_eq!(state(), (vec![accepted], None));
    assert!(!open().undo(ID, "someone else").unwrap());
    assert!(open().undo(ID, "me").unwrap());
    assert_eq!(state(), (vec![], Some(draft)));
    assert!(open().undo(ID, "me").unwrap());
    assert_eq!(state(), (vec![], None));
    assert!(!open().undo(ID, "me").unwrap());
    assert!(
        open()
            .connection
            .execute("DELETE FROM entries", [])
            .is_err()
    );
}

#[test]
fn an_older_file_never_replaces_a_newer_label() {
    let folder = Folder::new();
    let mut store = Store::open(&folder.path("db")).unwrap();
    let (old, new) = (
        human("a", "1.0 no result", 1),
        human("a", "2.0 no result", 3),
    );
    let between = human("b", "no candidate", 2);
    for record in [&new, &old, &between] {
        assert_eq!(import(&mut store, record.clone()), 1);
    }
    assert_eq!(import(&mut store, old), 0);
    assert_eq!(store.dossier(ID).unwrap().people, [between, new]);
}

#[test]
fn a_store_that_cannot_be_used_is_named_and_left_alone() {
    let folder = Folder::new();
    let with_sql = |name, sql| {
        Connection::open(folder.path(name))
            .unwrap()
            .execute_batch(sql)
            .unwrap();
        folder.path(name)
    };
    Store::open(&folder.path("newer")).unwrap();
    for (path, cure) in [
        (
            folder.write("text", "not a database ".repeat(20)),
            "restore a backup",
        ),
        (folder.write("byte", "h"), "not a database"),
        (with_sql("foreign", "CREATE TABLE t (x)"), "another program"),
        (
            with_sql("newer", "PRAGMA user_version = 999"),
            "upgrade trajlens",
        ),
    ] {
        let before = std::fs::read(&path).unwrap();
        let message = Store::open(&path).err().unwrap().to_string();
        assert!(
            message.contains(cure) && message.contains(path.to_str().unwrap()),
            "{message}"
        );
        assert_eq!(std::fs::read(&path).unwrap(), before);
    }
}

#[test]
fn writers_that_create_the_store_at_once_all_succeed() {
    let folder = Folder::new();
    std::thread::scope(|scope| {
        for name in ["a", "b", "c", "d", "e", "f"] {
            let (path, entry) = (
                folder.path("db"),
                Entry::Accept(human(name, "no candidate", 1)),
            );
            scope.spawn(move || {
                Store::open(&path)
                    .unwrap()
                    .append(&subject(), name, &entry)
                    .unwrap()
            });
        }
    });
    let dossier = Store::open(&folder.path("db"))
        .unwrap()
        .dossier(ID)
        .unwrap();
    assert_eq!(dossier.people.len(), 6);
}

#[test]
fn a_full_or_read_only_store_says_so_and_keeps_what_it_had() {
    for (pragma, cure) in [
        ("PRAGMA max_page_count = 1", "free some disk space"),
        ("PRAGMA query_only = 1", "writable"),
    ] {
        let folder = Folder::new();
        let (mut store, kept) = (
            Store::open(&folder.path("db")).unwrap(),
            human("me", "no candidate", 1),
        );
        store
            .append(&subject(), "me", &Entry::Accept(kept.clone()))
            .unwrap();
        store.connection.execute_batch(pragma).unwrap();
        let long = Record {
            note: "x".repeat(100_000),
            ..human("me", "1.0 no result", 2)
        };
        let message = store
            .append(&subject(), "me", &Entry::Accept(long))
            .unwrap_err()
            .to_string();
        assert!(message.contains(cure), "{message}");
        assert_eq!(
            Store::open(&folder.path("db"))
                .unwrap()
                .dossier(ID)
                .unwrap()
                .people,
            [kept]
        );
    }
}

#[test]
fn a_store_of_each_earlier_schema_is_brought_up_to_date() {
    for version in 1..MIGRATIONS.len() {
        let folder = Folder::new();
        Migrations::from_slice(MIGRATIONS)
            .to_version(&mut Connection::open(folder.path("db")).unwrap(), version)
            .unwrap();
        assert_eq!(
            Store::open(&folder.path("db")).unwrap().ledger().unwrap(),
            Ledger::default()
        );
    }
}
