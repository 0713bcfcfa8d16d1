/// A [`Json`](crate::Json) map: `map! {"name" => "web", "replicas" => 3}`. Null values are left out.
macro_rules! map {
    ($($key:expr => $value:expr),* $(,)?) => {
        $crate::json::Json::Map($crate::json::Map::without_nulls([
            $(($crate::json::Text::from($key), $crate::json::Json::from($value))),*
        ]))
    };
}

/// A [`Json`](crate::Json) list: `list!["a", 1]`.
macro_rules! list {
    ($($item:expr),* $(,)?) => {
        $crate::json::Json::List(std::sync::Arc::new(vec![$($crate::json::Json::from($item)),*]))
    };
}
