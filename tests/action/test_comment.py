"""The pull-request comment."""

from aiohttp import web

from support.github import TOKEN


class Comments:
    """GitHub's three calls for the comments of one pull request."""

    def __init__(self):
        self.all = [{"id": number, "body": "Nice", "author_association": "MEMBER"} for number in range(120)]

    async def handle(self, request):
        assert request.headers["Authorization"] == f"Bearer {TOKEN}"
        route = request.method, request.path.removeprefix("/repos/acme/shop/issues/")
        if route == ("GET", "5/comments"):
            size = int(request.query["per_page"])
            return web.json_response(self.all[(int(request.query["page"]) - 1) * size :][:size])
        if route == ("POST", "5/comments"):
            self.all.append({"id": len(self.all), "user": {"type": "Bot"}, "author_association": "NONE"})
            comment = self.all[-1]
        else:
            assert request.method == "PATCH"
            comment = self.all[int(route[1].removeprefix("comments/"))]
        comment.update(await request.json())
        return web.json_response(comment)


def test_one_comment_updates_itself(job, servers):
    comments, agent = Comments(), servers.webhook()
    api = servers.http(comments.handle)
    job.on_pull_request()
    job.comment(job.run(suite="suite.yaml", agent=agent, comment="true"), api)
    copied = comments.all[120]["body"]
    assert "Failed" in copied and "(https://files.example/1)" in copied
    comments.all[0] |= {"body": copied, "author_association": "NONE", "user": {"type": "User"}}
    passing = job.run(suite="suite.yaml", agent=agent, comment="true", only="greets")
    job.comment(passing, api)
    assert len(comments.all) == 121 and "Passed" in comments.all[120]["body"] and comments.all[0]["body"] == copied

    async def forbid(request):
        return web.Response(status=403)

    refused = job.comment(passing, servers.http(forbid))
    assert (refused.code, refused.commands[0].name) == (0, "warning") and "pull-requests: write" in refused.log
