use super::*;
use crate::json::Json;

fn run(source: &str) -> Result<bool, String> {
    let new = Json::parse(
        br#"{"n": 3, "name": "b\u00e4r", "x-y": 1, "namespace": "a", "tags": ["b", "a"],
            "limits": {"cpu": "500m"}, "ports": [{"port": 80}, {"name": "web", "port": 81}]}"#,
    );
    let new = new.unwrap();
    let variables = [("self", Value::new(&new, None)), ("oldSelf", Value::optional(None))];
    Expression::compile(source)?.holds(&variables).map_err(|error| error.to_string())
}

#[test]
fn the_language_and_the_kubernetes_libraries_give_what_they_specify() {
    for source in [
        "self.n * 2 - 1 == 5 && self.n / 2 == 1 && -self.n % 2 == -1 && self.n < 3.5 && 2u + 1u == 3",
        "size(self.name) == 3 && self.name.startsWith('b') && self.name.matches('^b.r$')",
        "self.x__dash__y == 1 && self.__namespace__ == self.namespace",
        "has(self.limits.cpu) && !has(self.limits.memory) && 'cpu' in self.limits",
        "self.?nothing.deeper.orValue(7) == 7 && self.limits[?'cpu'].hasValue()",
        "!oldSelf.hasValue() && oldSelf.optMap(o, o.n).orValue(self.n) == 3",
        "self.ports.exists(p, p.name == 'web') && !self.ports.all(p, p.name == 'db')",
        "self.ports.filter(p, p.port > 80).map(p, p.name) == ['web']",
        "self.ports.map(p, has(p.name), p.port) == [81] && self.tags.exists_one(t, t == 'a')",
        "self.tags.all(i, t, self.tags[i] == t) && self.limits.all(k, k == 'cpu')",
        "self.limits.transformMap(k, v, k + v) == {'cpu': 'cpu500m'}",
        "self.ports.sortBy(p, -p.port)[0].port == 81 && self.tags.sort() == ['a', 'b']",
        "cel.bind(n, self.n, n + n) == 6 && [?self.?n, ?self.?m] == [3]",
        "quantity(self.limits.cpu).isLessThan(quantity('1')) && isIP('10.0.0.1')",
        "sets.contains(self.tags, ['a']) && url('https://a.io/b?c=d').getQuery() == {'c': ['d']}",
        "'%s:%d'.format([self.name, self.n]) == 'bär:3' && 'a1b22'.findAll('[0-9]+') == ['1', '22']",
        "timestamp('2027-01-01T00:00:00Z') + duration('1h') > timestamp('2027-01-01T00:30:00Z')",
        "type(self.n) == int && type(self.name) == string && string(true) == 'true'",
        "self.nothing == 1 || true",
        "format.dns1123Label().validate('A').hasValue()",
    ] {
        assert_eq!(run(source), Ok(true), "{source}");
    }
}

#[test]
fn what_has_no_value_is_an_error_with_its_cause() {
    let brackets = format!("{}1{}", "(".repeat(5000), ")".repeat(5000));
    let sum = format!("{}1", "1+".repeat(3000));
    for (source, cause) in [
        ("self.nothing == 1", "no such key: nothing"),
        ("self.ports.filter(p, p.name == 'web') == []", "no such key: name"),
        ("self.n + 'a' == 1", "no such overload: '+' applied to (int, string)"),
        ("self.n.m", "has no key 'm'"),
        ("self.n", "expected true or false, but found int"),
        ("9223372036854775807 + 1 > 0", "Overflow"),
        ("other", "undeclared reference to 'other'"),
        ("sise(self)", "did you mean `size`?"),
        ("self.name.matches('(')", "error parsing regexp: unclosed group"),
        ("self.n ==", "Syntax error"),
        ("self.n = 3", "Syntax error"),
        ("", "Syntax error"),
        (&brackets, "nests more than"),
        (&sum, "levels deep"),
    ] {
        let error = run(source).unwrap_err();
        assert!(error.contains(cause), "{source:.40}: {error}");
    }
}

#[test]
fn an_expression_is_shown_as_it_was_written() {
    for source in [
        "(a + 1) * 2 <= b.c[0] || !(d && has(e.f))",
        "a.filter(x, x.?y.orValue('') in ['b']).size() > 0 ? {'k': 1.0} : null",
    ] {
        assert_eq!(Expression::compile(source).unwrap().root().to_string(), source);
    }
}

#[test]
fn patterns_mean_what_they_mean_to_go() {
    for (pattern, text, matches) in [
        (r"^\d+$", "٣", false),
        (r"^[\w-.]+$", "a-b.c", true),
        (r"^[^\s]+$", "a b", false),
        (r"^{{\w{1,3}}}$", "{{ab}}", true),
        (r"^[a[&&]+$", "[&a", true),
        (r"^[]a]\Q.*\E\p{L}\<$", "].*é<", true),
        (r"^[[:alpha:]]\b", "a-", true),
    ] {
        assert_eq!(Pattern::new(pattern).unwrap().is_match(text), matches, "{pattern}");
    }
}

#[test]
fn no_slip_of_the_hand_makes_the_parser_panic() {
    let source = "!a.all(x, has(x.b) ? [1, -2.0][0] < x.?c : {'k': f(b'y')}[?\"k\"] in 1u)";
    for at in 0..source.len() {
        for slip in [source[..at].to_owned(), format!("{}{}", &source[..at], &source[at + 1..])] {
            assert_ne!(
                Expression::compile(&slip).err().as_deref(),
                Some(parse::PARSER_PANICKED),
                "{slip}"
            );
        }
    }
}
