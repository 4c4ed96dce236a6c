# Matches caddy.json.
adminUrl: http://127.0.0.1:2019
