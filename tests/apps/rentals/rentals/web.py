from flask import Flask, request

from rentals import desk, store

app = Flask(__name__)


@app.post("/rentals")
def create_rental():
    with store.connect() as database:
        return {"cents": desk.rent(database, int(request.json["bicycle"]), int(request.json["days"]))}, 201


@app.delete("/rentals/<int:bicycle>")
def end_rental(bicycle: int):
    with store.connect() as database:
        desk.take_back(database, bicycle)
    return "", 204


@app.errorhandler(desk.Refused)
def refuse(reason: desk.Refused):
    return {"error": str(reason)}, 422
