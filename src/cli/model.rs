//! The flags that name a model, for every command that asks one.

use super::{Session, print, print_json};
use crate::{
    judge::Setup,
    library::{Settings, asking::Estimate},
    llm::Protocol,
};
use anyhow::Result;
use std::{num::NonZeroUsize, path::PathBuf};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "The model (or a table in config.toml)")]
pub struct ModelArgs {
    /// Use this endpoint instead of those in the config
    #[arg(long, value_name = "URL", requires = "model")]
    base_url: Option<String>,
    #[arg(long, value_name = "NAME", requires = "base_url")]
    model: Option<String>,
    /// The name under which its work is stored [default: the model's name]
    #[arg(long, requires = "base_url")]
    name: Option<String>,
    /// [default: anthropic if the URL says so, else openai]
    #[arg(long, requires = "base_url")]
    protocol: Option<Protocol>,
    /// The variable that holds the key [default: OPENAI_API_KEY or ANTHROPIC_API_KEY]
    #[arg(long, value_name = "VARIABLE", requires = "base_url")]
    api_key_env: Option<String>,
    /// Dollars a million tokens
    #[arg(long, value_name = "USD", requires_all = ["base_url", "output_price"])]
    input_price: Option<f64>,
    #[arg(long, value_name = "USD", requires = "input_price")]
    output_price: Option<f64>,
    /// Use this prompt instead of the built-in one
    #[arg(long, value_name = "FILE")]
    prompt: Option<PathBuf>,
    /// Longer runs are shortened [default: 128000]
    #[arg(long, value_name = "N")]
    context_tokens: Option<usize>,
    /// [default: 8192]
    #[arg(long, value_name = "N")]
    max_output_tokens: Option<usize>,
    /// How long to wait for one reply [default: 300]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<f64>,
    /// Stop before spending more than this
    #[arg(long, value_name = "USD")]
    budget: Option<f64>,
    /// How many requests are under way at once
    #[arg(short, long, value_name = "N", default_value = "4")]
    jobs: NonZeroUsize,
}

impl ModelArgs {
    /// The model that the flags name, with its name.
    fn named(&self) -> Option<(String, Setup)> {
        let (mut setup, model) = (Setup::default(), self.model.clone()?);
        let endpoint = &mut setup.endpoint;
        (endpoint.base_url, endpoint.model) = (self.base_url.clone()?, model.clone());
        (endpoint.protocol, endpoint.api_key_env) = (self.protocol, self.api_key_env.clone());
        (endpoint.input_price, endpoint.output_price) = (self.input_price, self.output_price);
        Some((self.name.clone().unwrap_or(model), setup))
    }

    fn adjust(&self, Setup { prompt, endpoint }: &mut Setup) {
        *prompt = self.prompt.clone().or(prompt.take());
        endpoint.context_tokens = self.context_tokens.unwrap_or(endpoint.context_tokens);
        endpoint.max_output_tokens = self.max_output_tokens.unwrap_or(endpoint.max_output_tokens);
        endpoint.timeout_seconds = self.timeout.unwrap_or(endpoint.timeout_seconds);
    }

    fn limit(&self, settings: &mut Settings) {
        (settings.budget, settings.workers) =
            (self.budget.or(settings.budget), Some(self.jobs.get()));
    }

    /// For work that takes one model: the one that the flags name, else the config's `[role]`.
    pub fn choose(
        &self,
        role: &str,
        configured: Option<Setup>,
        settings: &mut Settings,
    ) -> Result<(String, Setup)> {
        let named = self
            .named()
            .or(configured.map(|setup| (setup.endpoint.model.clone(), setup)));
        let (name, mut setup) = named.ok_or_else(|| super::wrong_call(Setup::missing(role)))?;
        self.adjust(&mut setup);
        self.limit(settings);
        Ok((name, setup))
    }

    pub fn set_panel(&self, settings: &mut Settings) {
        if let Some(judge) = self.named() {
            settings.panel = [judge].into();
        }
        settings
            .panel
            .values_mut()
            .for_each(|setup| self.adjust(setup));
        self.limit(settings);
    }
}

pub fn print_estimate(session: &Session, estimate: &Estimate) -> Result<()> {
    if session.json {
        print_json(estimate)
    } else {
        print(format!("{estimate}\n"))
    }
}
