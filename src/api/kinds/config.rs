//! ConfigMaps and Secrets.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::fill::Fill;
use super::{PLAIN, Rules, Write};
use crate::api::{Field, names};
use crate::json::Json;

const BYTES_MAX: usize = 1 << 20;

pub static CONFIG_MAP: Rules = Rules {
    validate: |config, write| {
        check_frozen(config, write, "immutable", !config["immutable"].is_true());
        // A default makes up for absent `data`, so only there is empty the same as absent.
        check_frozen(config, write, "data", config["data"] != write.before()["data"]);
        check_frozen(config, write, "binaryData", write.alters(&config, "binaryData"));

        let (data, binary) = (config.at("data"), config.at("binaryData"));
        for (key, value) in data.each_key().filter(|(key, _)| binary.get(key).is_some()) {
            value.invalid_value(key, "duplicate of key present in binaryData");
        }
        if check_keys(data, str::len) + check_keys(binary, decoded_length) > BYTES_MAX {
            config.rooted("[]").too_long(BYTES_MAX);
        }
    },
    ..PLAIN
};

pub static SECRET: Rules = Rules {
    defaults: &[("type", Fill::Str("Opaque")), ("", Fill::With(encode_strings))],
    validate: |secret, write| {
        write.old.into_iter().for_each(|old| secret.unchanged(old, &["type"]));
        check_frozen(secret, write, "immutable", !secret["immutable"].is_true());
        let is_blank = secret["data"].is_null() && write.alters(&secret, "data");
        check_frozen(secret, write, "data", is_blank || secret["data"] != write.before()["data"]);
        let data = secret.at("data");
        if check_keys(data, decoded_length) > BYTES_MAX {
            data.too_long(BYTES_MAX);
        }
        check_typed(secret, data);
    },
    selectable: &["type"],
    ..PLAIN
};

/// `stringData` is only a way to write `data`.
fn encode_strings(secret: &mut Json) {
    for (key, value) in secret.remove("stringData").unwrap_or_default().entries() {
        secret["data"].set(key, BASE64_STANDARD.encode(value.str()));
    }
}

fn decoded_length(base64: &str) -> usize {
    base64.trim_end_matches('=').len() * 3 / 4
}

/// Checks the keys of a map, and gives the size of its values.
fn check_keys(data: Field<'_>, length: fn(&str) -> usize) -> usize {
    data.each_key()
        .inspect(|(key, value)| value.text_follows(key, names::config_key))
        .map(|(_, value)| length(value.str()))
        .sum()
}

fn check_frozen(object: Field<'_>, write: Write<'_>, name: &str, differs: bool) {
    let is_frozen = write.before()["immutable"].is_true();
    object
        .at(name)
        .forbidden_if(is_frozen && differs, "field is immutable when `immutable` is set");
}

/// Requires what the type of a secret promises.
fn check_typed(secret: Field<'_>, data: Field<'_>) {
    let require = |key: &str| data.key(key).required_if(data.get(key).is_none(), "");
    match secret["type"].str().strip_prefix("kubernetes.io/").unwrap_or_default() {
        "service-account-token" => drop(
            secret.at("metadata.annotations").key("kubernetes.io/service-account.name").require(),
        ),
        kind @ ("dockercfg" | "dockerconfigjson") => {
            let key = format!(".{kind}");
            require(&key);
            let bytes = data.get(&key).and_then(|text| BASE64_STANDARD.decode(text.str()).ok());
            if let Some(Err(fault)) =
                bytes.map(|bytes| serde_json::from_slice::<Option<serde_json::Map<_, _>>>(&bytes))
            {
                data.key(&key).invalid_value(
                    "<secret contents redacted>",
                    format_args!("{:?} error in JSON", fault.classify()),
                );
            }
        }
        "basic-auth" if data.get("username").or(data.get("password")).is_none() => {
            ["username", "password"].into_iter().for_each(require)
        }
        "ssh-auth" => drop(data.key("ssh-privatekey").require()),
        "tls" => ["tls.crt", "tls.key"].into_iter().for_each(require),
        _ => {}
    }
}
