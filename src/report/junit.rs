//! JUnit XML, as CI systems show it: a test case for each scenario, case and variant.

use std::io::{self, Write};

use anstream::adapter::strip_str;
use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::{Detail, Judgement};

#[derive(Default)]
pub struct Junit(Vec<Case>);

struct Case {
    name: String,
    scenario: String,
    seconds: f64,
    /// `failure` for a wrong outcome, and `error` for none.
    trouble: Option<&'static str>,
    outcome: String,
    report: String,
}

impl Junit {
    pub fn add(&mut self, judgement: &Judgement) {
        // XML has no way to write these, not even escaped.
        let legal = |text: &str| {
            let is_illegal =
                |it: char| it < ' ' && it != '\n' || matches!(it, '\u{fffe}' | '\u{ffff}');
            text.replace(is_illegal, "\u{fffd}")
        };
        self.0.push(Case {
            name: legal(&judgement.title()),
            scenario: legal(&judgement.subject.scenario.to_string_lossy()),
            seconds: judgement.seconds,
            trouble: match judgement.status() {
                0 => None,
                1 => Some("failure"),
                _ => Some("error"),
            },
            outcome: legal(&judgement.outcome()),
            report: legal(&strip_str(&judgement.to_terminal(Detail::Unexpected)).to_string()),
        });
    }

    pub fn write(&self, out: impl Write) -> io::Result<()> {
        let count = |trouble| self.0.iter().filter(|case| case.trouble == Some(trouble)).count();
        let totals = [
            ("name", "settle".to_owned()),
            ("tests", self.0.len().to_string()),
            ("failures", count("failure").to_string()),
            ("errors", count("error").to_string()),
            ("time", format!("{:.3}", self.0.iter().map(|case| case.seconds).sum::<f64>())),
        ];
        let totals = || totals.iter().map(|(name, value)| (*name, value.as_str()));
        let mut xml = Writer::new_with_indent(out, ' ', 2);
        xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
        xml.create_element("testsuites").with_attributes(totals()).write_inner_content(|xml| {
            let suite = xml.create_element("testsuite").with_attributes(totals());
            suite
                .write_inner_content(|xml| self.0.iter().try_for_each(|case| case.write(xml)))
                .map(drop)
        })?;
        Ok(())
    }
}

impl Case {
    fn write(&self, xml: &mut Writer<impl Write>) -> io::Result<()> {
        let case = xml.create_element("testcase").with_attributes([
            ("name", self.name.as_str()),
            ("classname", &self.scenario),
            ("file", &self.scenario),
            ("time", &format!("{:.3}", self.seconds)),
        ]);
        case.write_inner_content(|xml| {
            let body = match self.trouble {
                Some(tag) => xml.create_element(tag).with_attribute(("message", &*self.outcome)),
                None => xml.create_element("system-out"),
            };
            body.write_text_content(BytesText::new(&self.report)).map(drop)
        })?;
        Ok(())
    }
}
