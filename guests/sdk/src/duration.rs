//! Durations as Go writes them, such as `1h30m`.

use jiff::SignedDuration;

const TOO_LONG: &str = "it is longer than 292 years";
/// Digits of a fraction after these are worth far less than a nanosecond, even of an hour.
const FRACTION_DIGITS: usize = 20;

/// Parses a duration, or says what is wrong with it.
pub fn parse(text: &str) -> Result<SignedDuration, &'static str> {
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    if rest == "0" {
        return Ok(SignedDuration::ZERO);
    }
    let mut total = 0_i64;
    loop {
        let whole = take(&mut rest, |next| next.is_ascii_digit());
        let fraction = rest.strip_prefix('.').map_or("", |after| {
            rest = after;
            take(&mut rest, |next| next.is_ascii_digit())
        });
        if whole.is_empty() && fraction.is_empty() {
            return Err("expected a number and a unit, as in 90s or 1h30m");
        }
        let unit = nanoseconds_in(take(&mut rest, |next| next != '.' && !next.is_ascii_digit()))?;
        let sum = amount(whole, fraction, unit).and_then(|amount| (sign * amount).checked_add(total.into()));
        total = sum.and_then(|sum| sum.try_into().ok()).ok_or(TOO_LONG)?;
        if rest.is_empty() {
            return Ok(SignedDuration::from_nanos(total));
        }
    }
}

fn take<'a>(rest: &mut &'a str, wanted: fn(char) -> bool) -> &'a str {
    let (taken, after) = rest.split_at(rest.find(|next| !wanted(next)).unwrap_or(rest.len()));
    *rest = after;
    taken
}

fn nanoseconds_in(unit: &str) -> Result<i128, &'static str> {
    Ok(match unit {
        "ns" => 1,
        "us" | "\u{b5}s" | "\u{3bc}s" => 1_000,
        "ms" => 1_000_000,
        "s" => 1_000_000_000,
        "m" => 60_000_000_000,
        "h" => 3_600_000_000_000,
        _ => return Err("each number needs one of the units ns, us, ms, s, m and h"),
    })
}

fn amount(whole: &str, fraction: &str, unit: i128) -> Option<i128> {
    let number = |digits: &str| if digits.is_empty() { Some(0) } else { digits.parse::<i128>().ok() };
    let fraction = &fraction[..fraction.len().min(FRACTION_DIGITS)];
    let part = number(fraction)? * unit / 10_i128.pow(fraction.len() as u32);
    number(whole)?.checked_mul(unit)?.checked_add(part)
}
