fn main() -> std::process::ExitCode {
    trajlens::run()
}
