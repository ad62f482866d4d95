//! trajlens beside `harbor view` and ripgrep on the same jobs. See `docs/performance.md`.
//!
//! usage: cargo bench --bench speed -- JOB_DIR...

#[path = "../tests/common/mod.rs"]
mod common;

use common::{Home, terminal::Terminal};
use serde_json::json;
use std::{
    fs,
    io::{Read, Write},
    net::{TcpListener, TcpStream},
    path::Path,
    process::{Command, Stdio},
    thread::sleep,
    time::{Duration, Instant},
};

const RUNS: usize = 5;
const FRAME_END: &[u8] = b"\x1b[?2026l";

fn main() {
    let jobs: Vec<String> = std::env::args()
        .skip(1)
        .filter(|word| !word.starts_with('-'))
        .collect();
    for job in &jobs {
        compare(
            &Path::new(job)
                .canonicalize()
                .expect("the job folder exists"),
        );
    }
    large_run();
}

fn row(name: &str, figure: String, target: &str) {
    println!("| {name} | {figure} | {target} |");
}

fn ms(time: Duration) -> String {
    format!("{:.1} ms", time.as_secs_f64() * 1000.0)
}

fn percentile(mut times: Vec<Duration>, percent: usize) -> Duration {
    times.sort();
    times[(times.len() - 1) * percent / 100]
}

fn median_run(mut command: Command) -> Duration {
    command.stdout(Stdio::null());
    let mut once = || {
        let start = Instant::now();
        command.status().expect("the program is installed");
        start.elapsed()
    };
    once();
    percentile((0..RUNS).map(|_| once()).collect(), 50)
}

fn peak_megabytes(pid: u32) -> f64 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status
        .lines()
        .find(|line| line.starts_with("VmHWM"))
        .unwrap();
    line.split_whitespace()
        .nth(1)
        .unwrap()
        .parse::<f64>()
        .unwrap()
        / 1024.0
}

fn cpu_ticks(pid: u32) -> u64 {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    stat.split(' ')
        .skip(13)
        .take(2)
        .map(|ticks| ticks.parse::<u64>().unwrap())
        .sum()
}

/// From its start to the first page of the job's trials, and its memory after that.
fn harbor_view(job: &Path) -> (Duration, f64) {
    let port = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port();
    let name = job.file_name().unwrap().to_str().unwrap();
    let mut command = Command::new("harbor");
    command
        .args(["view", "--jobs", "--no-build", "--port", &port.to_string()])
        .arg(job.parent().unwrap());
    command
        .env("HARBOR_TELEMETRY", "0")
        .env("LITELLM_LOCAL_MODEL_COST_MAP", "True");
    let start = Instant::now();
    let mut server = command
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .expect("harbor is on PATH");
    let mut attempts = (0..6000).map(|_| {
        TcpStream::connect(("127.0.0.1", port)).inspect_err(|_| sleep(Duration::from_millis(10)))
    });
    let mut reply = String::new();
    if let Some(mut stream) = attempts.find_map(Result::ok) {
        write!(
            stream,
            "GET /api/jobs/{name}/trials HTTP/1.0\r\nHost: 127.0.0.1:{port}\r\n\r\n"
        )
        .unwrap();
        stream.read_to_string(&mut reply).unwrap();
    }
    let measured = (start.elapsed(), peak_megabytes(server.id()));
    server.kill().unwrap();
    server.wait().unwrap();
    assert!(
        reply.contains("task_name"),
        "harbor view listed no trials: {reply:.300}"
    );
    measured
}

/// From each key to the end of the frame that answers it.
fn frame_times<'a>(terminal: &mut Terminal, keys: impl Iterator<Item = &'a str>) -> Vec<Duration> {
    let time = |key| {
        while terminal.read(Duration::from_millis(15)) {}
        terminal.printed.clear();
        let start = Instant::now();
        terminal.press(key);
        while !terminal
            .printed
            .windows(FRAME_END.len())
            .any(|bytes| bytes == FRAME_END)
        {
            assert!(terminal.read(Duration::from_secs(60)));
        }
        start.elapsed()
    };
    keys.map(time).collect()
}

fn compare(job: &Path) {
    let (home, path) = (Home::new(), job.display());
    let trials = fs::read_dir(job)
        .unwrap()
        .flatten()
        .filter(|entry| entry.path().is_dir())
        .count();
    let mut ripgrep = Command::new("rg");
    ripgrep
        .args(["-uuu", "-l", "-g", "trajectory.json", "quokka"])
        .arg(job);
    let scan = median_run(ripgrep);
    let (pages, memories): (Vec<_>, Vec<_>) = (0..3).map(|_| harbor_view(job)).unzip();
    let (page, their_memory) = (percentile(pages, 50), memories[1]);
    println!(
        "\n{trials} trials. harbor view: {}, {their_memory:.0} MB. ripgrep: {}.\n",
        ms(page),
        ms(scan)
    );
    println!("| | Measured | Target |\n|---|---|---|");
    let sooner =
        |time: Duration| format!("{}, {:.1}× sooner", ms(time), page.div_duration_f64(time));
    let of_ripgrep =
        |time: Duration| format!("{}, {:.1}× ripgrep", ms(time), time.div_duration_f64(scan));

    let start = Instant::now();
    let mut terminal = Terminal::start(&home, &path.to_string());
    terminal.wait_for("▌");
    row(
        "First rows, no cache",
        sooner(start.elapsed()),
        "20× sooner",
    );
    terminal.wait_for(&format!(" {trials} runs"));
    row(
        "Every name, model and reward, no cache",
        sooner(start.elapsed()),
        "4× sooner",
    );
    terminal.wait_for("passing");
    row("Every step read, no cache", ms(start.elapsed()), "");

    let keys = ["j", "j", "\x1b[6~", "k", "G", "\x1b[5~", "g", "j", ">", "-"];
    let frames = frame_times(&mut terminal, keys.into_iter().cycle().take(400));
    row(
        "Key to frame in the list, 99th percentile",
        ms(percentile(frames, 99)),
        "8 ms",
    );
    let open = |_| {
        let start = Instant::now();
        terminal.press("\r").wait_for("Calls ━");
        let time = start.elapsed();
        terminal
            .press("fx\x03")
            .wait_for("Task and run")
            .press("\x1b[6~");
        while terminal.read(Duration::from_millis(100)) {}
        time
    };
    row(
        "Opening a run, median",
        ms(percentile((0..31).map(open).collect(), 50)),
        "16 ms",
    );
    let memory = peak_megabytes(terminal.pid());
    row(
        "Peak memory",
        format!("{memory:.0} MB, {:.2}× harbor view", memory / their_memory),
        "0.5×",
    );
    sleep(Duration::from_secs(1));
    terminal.printed.clear();
    let ticks = cpu_ticks(terminal.pid());
    terminal.read(Duration::from_secs(5));
    let idle = format!(
        "{} bytes drawn, {} CPU ticks",
        terminal.printed.len(),
        cpu_ticks(terminal.pid()) - ticks
    );
    row("Idle for 5 s", idle, "none");
    terminal.press("q").wait_for_exit();

    let list = |flags: &str| {
        of_ripgrep(median_run(
            home.command(&format!("list {path} --json {flags}")),
        ))
    };
    row("`list --json`, cached", list(""), "1.5×");
    let [listing, report] =
        ["list", "report"].map(|command| median_run(home.command(&format!("{command} {path}"))));
    row(
        "`report`, cached",
        format!(
            "{}, {:.1}× `list`",
            ms(report),
            report.div_duration_f64(listing)
        ),
        "2×",
    );
    row("Search for a word in no run", list("--search quokka"), "3×");
    row(
        "Search for `segmentation fault`",
        list("--search 'segmentation fault'"),
        "3×",
    );
    row("Search for a word in every run", list("--search the"), "3×");
}

fn large_run() {
    let home = Home::new();
    let huge = "2026-01-01 12:00:00 worker 7 finished a batch of 4096 records without an error\n"
        .repeat(1_270_000);
    let step = |number: usize| {
        let command = format!(
            "cat > step{number}.py <<'E'\n{}E",
            "print([x * 2 for x in range(10)])\n".repeat(20)
        );
        json!({"tool_calls": [{"function_name": "bash", "arguments": {"command": command}}],
            "observation": {"results": [{"content": if number == 7000 { &huge } else { "ok" }}]}})
    };
    home.write(
        "large.json",
        json!({"steps": (1..=7000).map(step).collect::<Vec<_>>()}).to_string(),
    );
    println!(
        "\nOne run of 7,000 steps with an output of {} MB.\n",
        huge.len() / 1_000_000
    );
    println!("| | Measured | Target |\n|---|---|---|");
    let mut terminal = Terminal::start(&home, "large.json");
    terminal.wait_for("passing");
    let start = Instant::now();
    terminal.press("\r").wait_for("Calls ━");
    row("Opening it", ms(start.elapsed()), "");
    let keys = [
        "j", "\x1b[6~", "j", "G", "z", "\t", "G", "\x1b[5~", "k", "g", "\x1b[6~", "\t", "k", "g",
    ];
    let frames = frame_times(&mut terminal, keys.into_iter().cycle().take(420));
    row(
        "Key to frame, 99th percentile",
        ms(percentile(frames, 99)),
        "8 ms",
    );
}
