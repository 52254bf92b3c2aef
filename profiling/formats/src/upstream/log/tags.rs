//! What launchers and CI services put in front of each line.

/// The rank, if a launcher gave it, and the line as the program printed it.
///
/// ```text
/// 2026-03-09T10:00:00.1Z   CI services
///  3:                      srun --label, Flux; twice with jsrun
/// node17 3:                Cray PALS
/// [3]                      MPICH, Intel MPI
/// [1,3]<stdout>:           Open MPI, perhaps after a time
/// ```
pub fn split(line: &str) -> (Option<u32>, &str) {
    if let Some((tag, rest)) = line.split_once("<stdout>:").or(line.split_once("<stderr>:")) {
        let rank = tag.rsplit_once(']').and_then(|(job, _)| job.rsplit(',').next()?.parse().ok());
        return (rank, rest);
    }
    let (mut rank, mut line) = (None, without_time(line));
    while let Some((number, rest)) = leading_rank(line, rank.is_none()) {
        (rank, line) = (Some(number), rest.strip_prefix(' ').unwrap_or(rest));
    }
    (rank, line)
}

fn without_time(line: &str) -> &str {
    match line.as_bytes() {
        [b'2', _, _, _, b'-', _, _, b'-', _, _, b'T', ..] => {
            line.split_once(' ').map_or("", |(_, rest)| rest)
        }
        _ => line,
    }
}

fn leading_rank(line: &str, may_have_host: bool) -> Option<(u32, &str)> {
    let line = line.trim_start();
    if let Some(rest) = line.strip_prefix('[') {
        let (number, rest) = rest.split_once(']')?;
        return Some((number.parse().ok()?, rest));
    }
    let (tag, rest) = line.split_once(':')?;
    let number = match tag.split_once(' ') {
        Some((host, number)) if may_have_host && host.starts_with(char::is_alphabetic) => number,
        _ => tag,
    };
    Some((number.trim_start().parse().ok()?, rest))
}
