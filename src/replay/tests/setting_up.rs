//! The environment is the one that the task describes. Docker checks our reading of Dockerfiles.

use super::*;
use std::os::unix::fs::symlink;

in_both_sandboxes!(
    the_dockerfile_and_the_settings_are_followed,
    a_failed_build_is_invalid,
);

fn the_dockerfile_and_the_settings_are_followed(sandbox: SandboxChoice) {
    let dockerfile = r#"
ARG WHO=world
ENV GREETING="hello $WHO" \
    # a comment inside a continued line
    PATH=/opt/bin:$PATH
COPY data/ ./data/
COPY *.txt /app/texts/
COPY a.txt renamed
COPY ["a.txt", "data"]
COPY tool /usr/local/bin/
WORKDIR sub
RUN chmod +x /usr/local/bin/tool && echo "$WHO" > built; sleep 900 > /dev/null 2>&1 &
CMD ["false"]"#;
    let check = r#"
        [ "$PWD $GREETING $LEVEL ${WHO-gone}" = "/app/data hello world 3 gone" ]
        [ "$(echo * deep/* ../texts/*)" = "a.txt deep link deep/x ../texts/a.txt ../texts/b.txt" ]
        [ "$(cat ../renamed) $(cat ../sub/built) $(tool)" = "A world works" ]
        [ -L link -a ! -e link ]
        [ -z "$(grep -x sleep /proc/[0-9]*/comm)" ]"#;
    let task = Fixture::new(sandbox, check)
        .dockerfile(dockerfile)
        .file(
            "task.toml",
            "[environment]\nworkdir = '/app/data'\nenv = { LEVEL = '3' }",
        )
        .file("environment/.dockerignore", "**/*.log")
        .file("environment/data/deep/x", "")
        .file("environment/data/deep/y.log", "")
        .file("environment/a.txt", "A")
        .file("environment/b.txt", "B")
        .file("environment/tool", "#!/bin/sh\necho works")
        .file("../secret", "");
    symlink("../../../secret", task.dir().join("environment/data/link")).unwrap();
    task.passes(&run([]));
}

fn a_failed_build_is_invalid(sandbox: SandboxChoice) {
    let task = Fixture::new(sandbox, "true").dockerfile("RUN exit 7");
    let replayed = task.replay(&run([]), Stop::End);
    replayed.is_invalid_because("exit 7");
}

#[test]
fn copy_never_leaves_the_context() {
    for source in ["../../secret", "link", "up/secret", "l*"] {
        let task = Fixture::new(SandboxChoice::Builtin, "true")
            .file("../secret", "")
            .dockerfile(&format!("COPY {source} /app/"));
        let context = task.dir().join("environment");
        symlink("../../secret", context.join("link")).unwrap();
        symlink("../..", context.join("up")).unwrap();
        assert!(task.refusal(&run([]), Stop::End).contains("COPY"));
    }
}

#[test]
fn the_builtin_sandbox_refuses_what_needs_an_image() {
    for line in [
        "USER app",
        "FROM alpine",
        "ENTRYPOINT [\"/init\"]",
        "COPY --from=build /a /a",
        "RUN cat <<EOF",
    ] {
        let task = Fixture::new(SandboxChoice::Builtin, "true").dockerfile(line);
        let refusal = task.refusal(&run([]), Stop::End);
        assert!(refusal.contains(line) && refusal.contains("--sandbox docker"));
    }
}
