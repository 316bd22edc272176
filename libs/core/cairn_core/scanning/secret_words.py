"""What people call a secret, as patterns. A hook reads them too, so nothing is compiled here."""

PASSWORD = (
    r"pass[ -]?(?:word|phrase|code)s?|passwd|pwd?|pass|credentials?|creds"
    r"|passwort|kennwort|wachtwoord|mot[ ]de[ ]passe|contraseña|senha|hasło|lösenord"
    r"|пароль|密码|密碼|パスワード|비밀번호"
)
_KEY = r"secret|token|(?:api|access|secret|auth|licen[cs]e|encryption|signing|master|shared|wi-?fi)[ _-]?key"
SECRET_NOUN = rf"(?<![a-z])(?:{PASSWORD}|(?P<key>{_KEY}))(?![a-z])"
