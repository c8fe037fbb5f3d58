import smtplib

from library.models import Member


def send(member: Member, text: str) -> None:
    with smtplib.SMTP("localhost") as server:
        server.sendmail("library@example.com", member.email, text)
