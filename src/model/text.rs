//! The numbers that stand for strings.
//!
//! Strings are only copied and compared, so any one-to-one numbering will do. This one needs no
//! table, and lets a search that picks small numbers invent the harmless strings `s0`, `s1` and so on.

use distinguo_solvers::Number;

/// Any other string is this, followed by three digits for each of its bytes.
const PREFIX: &str = "-1000";

pub(crate) fn number(text: &str) -> Number {
    let invented = text.strip_prefix('s').and_then(|digits| digits.parse::<i64>().ok());
    if let Some(number) = invented.filter(|it| *it >= 0 && format!("s{it}") == text) {
        return number.into();
    }
    let digits = text.bytes().flat_map(|byte| [byte / 100, byte / 10 % 10, byte % 10]);
    let digits: String =
        PREFIX[1..].chars().chain(digits.map(|it| char::from(b'0' + it))).collect();
    -&Number::from_radix(&digits, 10).unwrap_or_default()
}

/// The inverse of [`number`]. A number that no string has still gives a harmless one.
pub(crate) fn string(number: &Number) -> String {
    let digits = number.to_string();
    let spelt = || {
        let (bytes, []) = digits.strip_prefix(PREFIX)?.as_bytes().as_chunks::<3>() else {
            return None;
        };
        let byte = |digits: &[u8; 3]| str::from_utf8(digits).ok()?.parse::<u8>().ok();
        String::from_utf8(bytes.iter().map(byte).collect::<Option<_>>()?).ok()
    };
    spelt().unwrap_or_else(|| match digits.strip_prefix('-') {
        Some(digits) => format!("t{digits}"),
        None => format!("s{digits}"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_string_comes_back() {
        for text in [
            "",
            "s0",
            "s7",
            "s07",
            "s-1",
            "s+1",
            "t1",
            "1/2",
            "\0",
            "Grüße\n",
            "s99999999999999999999",
        ] {
            assert_eq!(string(&number(text)), text);
        }
        assert_eq!(number("s7"), 7.into());
    }
}
