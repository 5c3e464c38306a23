import pytest

from taskp import is_secret_name, is_secret_variable, secret_texts, url_credentials


def test_names_that_hold_a_credential():
    names = """API_TOKEN PGPASSWORD MYSQL_PWD db_pass pw stripeKey AWS_SECRET_ACCESS_KEY GITHUB_PAT
        OPENAI_APIKEY SECRET_KEY_BASE npm_config_authToken SLACK_WEBHOOK_URL api-key TOKEN2"""
    assert [name for name in names.split() if not is_secret_name(name)] == []


def test_names_that_only_resemble_or_describe_one():
    names = """PWD OLDPWD PATH SSH_AUTH_SOCK TOKEN_FILE PGPASSFILE PUBLIC_KEY MAX_TOKENS MONKEY
        KEYBOARD GIT_AUTHOR_NAME BYPASS PASSED CACHE_KEY SECRET_NAME NODE_ENV _"""
    assert [name for name in names.split() if is_secret_name(name)] == []


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("postgres://app:s3cr@t@db/app", ["s3cr@t"]),
        ("redis://:hunter2@cache", ["hunter2"]),
        (f"https://{'t0' * 12}@example.com/a.git", ["t0" * 12]),
        ("jdbc:postgresql://db/app?user=a&password=xyz", ["xyz"]),
        ("ssh://git@example.com:22/a.git", []),
        ("https://example.com:8443/@scope/name", []),
    ],
)
def test_credentials_in_urls(text, found):
    assert url_credentials(text) == found
    assert is_secret_variable("URL", text) == bool(found)


def test_ordinary_words_are_not_masked():
    for value in "production", "us-east-1", "192.168.10.20", "Development", "/usr/local/bin":
        assert secret_texts("STAGE", value, suspect=True) == []
    assert secret_texts("X", "9f8a7c6d5e4b", suspect=True) == ["9f8a7c6d5e4b"]
    assert secret_texts("X", "9f8a7c6d5e4b") == []
    assert secret_texts("DB_PASSWORD", "swordfish") == ["swordfish"]
    assert secret_texts("USE_TOKEN", "true") == []
    assert secret_texts("DB", "postgres://app:9f8a7c6d5e@db") == ["9f8a7c6d5e"]
